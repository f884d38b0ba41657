/* Holding out a seeded share of the rows in use, by their numbers alone. */
#include "data/shard/shard.h"

#include "core/random.h"
#include "core/sizes.h"

static void count_rows(Dataset *dataset) {
    Comm *comm = dataset->shard->context->comm;
    dataset->total = dataset->count = dataset->shard->used->count;
    dataset->first = comm_prefix(comm, dataset->count);
    comm_sum(comm, &dataset->total, 1, ELEMENT_U64);
}

/* Leaves the training rows in shard->used, and gives the others. */
static RowSet *hold_out(const Dataset *dataset, Error *error) {
    Shard *shard = dataset->shard;
    Pool *pool = shard->context->pool;
    uint64_t key = random_key(shard->split_seed, "holdout");
    size_t wanted = (size_t)(shard->holdout * (double)dataset->total + 0.5);
    wanted = size_clamp(wanted, 1, dataset->total - 1);
    RowSet *held = row_set_create(shard_size(shard), pool, error);
    if (!held)
        return NULL;
    for (size_t row = 0, number = dataset->first; row < held->size; row++) {
        bool is_held =
            row_set_has(shard->used, row) && random_permute(key, dataset->total, number++) < wanted;
        row_set_exclude(is_held ? shard->used : held, row);
    }
    return row_set_seal(shard->used, pool, error) && row_set_seal(held, pool, error) ? held : NULL;
}

bool split_rows(Dataset *dataset, Error *error) {
    Shard *shard = dataset->shard;
    count_rows(dataset);
    if (shard->holdout == 0)
        return true;
    if (dataset->total < 2)
        return fail(error, "%s: one row cannot be split; leave out --validation", dataset->source);
    RowSet *held = hold_out(dataset, error);
    if (!comm_agree(shard->context->comm, error))
        return false;
    if (shard->is_held_out)
        shard->used = held;
    count_rows(dataset);
    Dataset *other = dataset->held_out;
    if (other && other->shard->follows) {
        *other->shard = *shard;
        other->shard->is_held_out = other->shard->follows = true;
        other->shard->used = held;
        other->shard->stream = NULL;
        count_rows(other);
    }
    return true;
}
