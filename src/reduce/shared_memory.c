/* The reducer for the gradients of batches. Each thread of each rank on a node sums into memory
 * that all of them see, and the readers add those parts as they go. An Exchange adds across nodes.
 *
 * Either each rank reads one slice of all parts, or each reads them whole. The second moves fewer
 * cache lines between two ranks and waits only once, but does not scale. */
#include "kernel/prefetch.h"
#include "os/cache.h"
#include "reduce/pass.h"

enum { PAGE = 4096 }; /* parts share no page, so each lies near its own core */

/* What a rank tells the others about its parts. */
typedef struct {
    size_t filled;
    /* Across nodes: the numbers from the end that are final, over all steps so far. */
    _Atomic uint64_t final;
} Notice;

typedef struct {
    Reducer base;
    Comm *comm;
    Exchange *exchange; /* NULL on one node */
    Listener listener;
    Element type;
    size_t count;
    /* Without slices, two rounds of parts take turns, since a rank may be a step ahead. */
    size_t rounds, round;
    uint64_t steps;
    char *parts;     /* by rank, round and thread */
    Notice *notices; /* by round and rank */
    size_t parts_per_rank, part_bytes, least_threads;
    void **own, **filled_parts;
    void *own_sum; /* without slices */
} SharedMemory;

static char *part_of(const SharedMemory *self, size_t rank, size_t thread) {
    size_t part = (rank * self->rounds + self->round) * self->parts_per_rank + thread;
    return self->parts + part * self->part_bytes;
}

static Notice *notice_of(const SharedMemory *self, int rank) {
    return &self->notices[self->round * (size_t)self->comm->node_size + (size_t)rank];
}

/* Gives how many they are. */
static size_t list_filled_parts(const SharedMemory *self) {
    size_t parts = 0;
    for (int rank = 0; rank < self->comm->node_size; rank++)
        for (size_t thread = 0; thread < notice_of(self, rank)->filled; thread++)
            self->filled_parts[parts++] = part_of(self, (size_t)rank, thread);
    return parts;
}

/* Sends what all of the node's ranks have finished, and waits for none of them. */
static void announce(SharedMemory *self, size_t filled, size_t first) {
    Notice *own = notice_of(self, self->comm->node_rank);
    if (own->filled != filled) /* else its line stays in all caches */
        own->filled = filled;
    if (!self->exchange)
        return;
    uint64_t all = self->steps * self->count, least = all - first;
    own->final = least;
    for (int rank = 0; rank < self->comm->node_size; rank++) {
        uint64_t final = notice_of(self, rank)->final;
        least = final < least ? final : least;
    }
    if (all - least < self->count)
        exchange_send(self->exchange, self->filled_parts, list_filled_parts(self), all - least);
}

static void final_from(void *reducer, size_t first) {
    SharedMemory *self = reducer;
    if (first < self->count)
        announce(self, 1, first);
}

/* The others are about as far along, so most of a small gradient can travel during the wait. */
static void prefetch_others(const SharedMemory *self) {
    if (self->base.in_slices || self->exchange || self->part_bytes > cache_bytes(1))
        return;
    for (size_t rank = 0; rank < (size_t)self->comm->node_size; rank++)
        if (rank != (size_t)self->comm->node_rank)
            prefetch_to_read(part_of(self, rank, 0), self->count * element_size(self->type));
}

static bool begin(Reducer *base, Pass *pass, Rows rows) {
    SharedMemory *self = (SharedMemory *)base;
    const Summand *summand = pass->summand;
    size_t rank = (size_t)self->comm->node_rank;
    self->round = ++self->steps % self->rounds;
    for (size_t thread = 0; thread < self->parts_per_rank; thread++)
        self->own[thread] = part_of(self, rank, thread);
    if (self->exchange) {
        exchange_begin(self->exchange);
        pass->listener = &self->listener;
    }
    size_t filled = summand->fill
                        ? summand->fill(summand->context, self->own, pass->listener, pass->error)
                        : pass_share(pass, rows, pass_threads(pass, rows.count), self->own);
    if (!filled && rank == 0) /* there is always a first part */
        memset(self->own[filled++], 0, summand->count * element_size(self->type));
    announce(self, filled, 0);
    prefetch_others(self);
    return true;
}

/* Leaves the sum in the first part: this rank's slice of it, or all. */
static void add_across_nodes(const SharedMemory *self, Reduction *reduction, double *tail,
                             size_t tail_count) {
    exchange_send(self->exchange, reduction->parts, reduction->part_count, 0);
    exchange_finish(self->exchange, reduction->parts[0], tail, tail_count);
    reduction->part_count = 1;
    if (self->base.in_slices)
        reduction->exchange = self->exchange;
    else
        exchange_join(self->exchange, reduction->parts[0], NULL, 0);
}

static bool finish(Reducer *base, Pass *pass, Reduction *reduction) {
    const SharedMemory *self = (SharedMemory *)base;
    Comm *comm = self->comm;
    size_t numbers = pass->summand->tail;
    double tail[SUMMAND_MOST_TAIL + FLAG_SLOTS] = {0}, *flags = tail + numbers;
    pass_end(pass); /* if it was given up, the flags say so, and all messages still arrive */
    for (size_t thread = 0; thread < notice_of(self, comm->node_rank)->filled; thread++)
        for (size_t i = 0; i < numbers; i++)
            tail[i] += real_get(self->own[thread], self->type, self->count + i);
    comm_write_flags(comm, flags, ELEMENT_F64, pass->error);
    comm_sum(comm_node(comm), tail, numbers + FLAG_SLOTS, ELEMENT_F64); /* shows all parts too */

    size_t parts = list_filled_parts(self);
    /* Ranks that each read all must find the same totals, and so use as many threads. */
    *reduction = base->in_slices ? (Reduction){self->filled_parts, parts, self->filled_parts[0],
                                               .slicers = comm_node(comm),
                                               .most_threads = (size_t)pass->sum->context->threads}
                                 : (Reduction){self->filled_parts, parts, self->own_sum,
                                               .most_threads = self->least_threads};
    if (self->exchange)
        add_across_nodes(self, reduction, tail, numbers + FLAG_SLOTS);
    else if (parts == 1 && self->part_bytes <= cache_bytes(2)) /* it is all in one core's cache */
        reduction->most_threads = 1;
    memcpy(reduction->tail, tail, numbers * sizeof *tail);
    return comm_read_flags(comm, flags, ELEMENT_F64, pass->error);
}

Reducer *shared_memory_reducer(Context *context, size_t count, Wire wire, bool may_slice,
                               size_t slicers_bytes) {
    Comm *comm = context->comm;
    Pool *pool = context->pool;
    /* Ranks read all while the others' parts fit this cache. For a pair, the saved wait is worth
     * more. */
    size_t cache = cache_bytes(comm->node_size == 2 ? 2 : 1);
    int64_t most[] = {context->threads, -context->threads, (int64_t)cache};
    comm_max(comm, most, COUNT_OF(most), ELEMENT_I64);
    size_t ranks = (size_t)comm->node_size, threads = (size_t)most[0];
    size_t part_bytes = round_up((count + SUMMAND_MOST_TAIL) * element_size(wire.type), PAGE);
    bool slices =
        comm->nodes > 1 ? may_slice : ranks == 1 || (ranks - 1) * part_bytes > (size_t)most[2];
    if (slices && !may_slice)
        return NULL;
    size_t rounds = slices ? 1 : 2, parts_bytes = ranks * rounds * threads * part_bytes;
    SharedMemory *self = POOL_NEW(pool, SharedMemory, 1);
    void **pointers = POOL_NEW(pool, void *, (ranks + 1) * threads);
    void *own_sum = pool_alloc(pool, slices ? 1 : part_bytes, 1);
    char *parts = comm_try_share(comm, parts_bytes + rounds * ranks * sizeof(Notice),
                                 slices ? slicers_bytes : 0, pool);
    if (!parts || !self || !pointers)
        return NULL;
    for (size_t round = 0; round < rounds; round++)
        placement_spread(context->placement,
                         parts + ((size_t)comm->node_rank * rounds + round) * threads * part_bytes,
                         (size_t)context->threads * part_bytes);
    Exchange *exchange =
        comm->nodes > 1 ? exchange_create(context, count, REDUCTION_CHUNK, wire) : NULL;
    *self = (SharedMemory){
        {begin, finish, slices, slices && exchange ? exchange_slice(exchange) : NULL},
        comm,
        exchange,
        {final_from, self},
        wire.type,
        count,
        rounds,
        .parts = parts,
        .notices = (Notice *)(parts + parts_bytes),
        .parts_per_rank = threads,
        .part_bytes = part_bytes,
        .least_threads = (size_t)-most[1],
        .own = pointers,
        .filled_parts = pointers + threads,
        .own_sum = own_sum};
    return exchange || comm->nodes == 1 ? &self->base : NULL;
}
