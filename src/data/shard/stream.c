/* Windows onto a shard that is larger than memory: one in use, and one being read. */
#include "data/shard/shard.h"

#include "core/sizes.h"
#include "data/schema/nested_pool.h"
#include "data/shard/window.h"

#include <pthread.h>

enum {
    LARGEST_WINDOW = 256 << 20,   /* larger reads are no faster */
    LIST_BYTES = 24,              /* for each row of a window, in the lists of its callers */
    LEAST_READ_AHEAD = 512 << 10, /* bytes: fewer are read sooner than a thread starts */
    SPARE_SHARE = 8               /* a slab has this part more room, for gaps that are read along */
};

typedef struct Stream {
    const Shard *shard;
    Window windows[2], *current, *next;
    bool next_is_wanted, reading;
    pthread_t reader;
    Error error; /* of reading ahead */
} Stream;

static void finish_reading(void *user) {
    Stream *stream = user;
    if (stream->reading)
        pthread_join(stream->reader, NULL);
    stream->reading = false;
}

static size_t window_rows(const Dataset *dataset) {
    const Shard *shard = dataset->shard;
    double share = shard->is_held_out ? 0.25 : shard_is_split(shard) ? 0.75 : 1;
    double row_sets =
        (double)shard_size(shard) * (shard_is_split(shard) ? 0.625 : 0.25); /* bytes */
    double bytes = share * fmax((double)shard->budget - row_sets, (double)shard->budget / 4);
    double row = 2 * shard_bytes(shard, 1, shard->densest) * (1 + 1.0 / SPARE_SHARE) + LIST_BYTES;
    int64_t negated = -(int64_t)fmax(1, fmin(bytes, 2.0 * LARGEST_WINDOW) / row);
    comm_max(shard->context->comm, &negated, 1, ELEMENT_I64);
    return (size_t)-negated;
}

bool stream_prepare(Dataset *dataset, Error *error) {
    Shard *shard = dataset->shard;
    Pool *pool = shard->context->pool;
    dataset->window = shard->streamed ? window_rows(dataset) : SIZE_MAX;
    if (!shard->streamed)
        return true;
    if (!shard->follows && !spill_prepare(shard, error))
        return false;
    if (dataset->held_out && dataset->held_out->shard->follows)
        dataset->held_out->shard->spill = shard->spill;
    size_t capacity = dataset->window + dataset->window / SPARE_SHARE + 1;
    Stream *stream = shard->stream = pool_object(pool, sizeof *stream, error);
    for (size_t i = 0; stream && i < 2; i++) {
        Slab *slab = stream->windows[i].slab = slab_create(shard->source->selection, pool, error);
        if (slab && pool_nest(pool, &stream->windows[i].pool))
            slab_reserve(slab, capacity, (size_t)((double)capacity * shard->densest), error);
    }
    if (stream) {
        stream->shard = shard;
        stream->current = &stream->windows[0];
        stream->next = &stream->windows[1];
        pool_defer(pool, finish_reading, stream);
    }
    pool_ok(pool, error);
    return comm_agree(shard->context->comm, error);
}

bool dataset_holds(const Dataset *dataset, Rows rows) {
    const Stream *stream = dataset->shard->stream;
    return !stream || window_wants(stream->current, rows);
}

bool dataset_load(Dataset *dataset, Rows rows, Error *error) {
    Stream *stream = dataset->shard->stream;
    if (dataset_holds(dataset, rows))
        return true;
    finish_reading(stream);
    /* After a failure, reading again gives the caller the message. */
    if (stream->next_is_wanted && !error_is_set(&stream->error) &&
        window_wants(stream->next, rows)) {
        Window *read = stream->next;
        stream->next = stream->current;
        stream->current = read;
        return true;
    }
    if (window_want(stream->current, rows, error) &&
        window_fill(stream->current, stream->shard, error))
        return true;
    window_want(stream->current, (Rows){0}, error);
    return false;
}

static void *read_next(void *user) {
    Stream *stream = user;
    window_fill(stream->next, stream->shard, &stream->error);
    return NULL;
}

void dataset_read_ahead(Dataset *dataset, Rows rows) {
    Stream *stream = dataset->shard->stream;
    if (dataset_holds(dataset, rows) ||
        shard_bytes(stream->shard, dataset->window, stream->shard->densest) < LEAST_READ_AHEAD)
        return;
    finish_reading(stream);
    if (stream->next_is_wanted && !error_is_set(&stream->error) && window_wants(stream->next, rows))
        return;
    error_clear(&stream->error);
    stream->reading = window_want(stream->next, rows, &stream->error) &&
                      pthread_create(&stream->reader, NULL, read_next, stream) == 0;
    stream->next_is_wanted = stream->reading;
}

void dataset_settle(Dataset *dataset) {
    if (dataset->shard->stream)
        finish_reading(dataset->shard->stream);
    if (dataset->held_out)
        dataset_settle(dataset->held_out);
}

const Slab *stream_locate(const Stream *stream, Rows *rows, size_t *places) {
    const Window *window = stream->current;
    if (rows->index) {
        for (size_t i = 0; i < rows->count; i++)
            places[i] = window_place(window, rows->index[i]);
        rows->index = places;
    } else if (rows->count) {
        rows->first = window_place(window, rows->first);
    }
    return window->slab;
}
