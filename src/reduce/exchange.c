/* The sum is cut into pieces, one message each. Every node deals them out to its ranks in turn, and
 * a piece's rank adds the node's parts of it. The nodes' sums then meet in one of two ways:
 *
 * - In two trips, a reduce-scatter and an all-gather: each piece goes to one node, its owner, which
 *   later sends the others what it has made of it. No algorithm sends fewer bytes.
 * - In one trip: each piece goes to all nodes, which all own it and repeat that work.
 *
 * Pieces leave from the last to the first, the order in which a backward pass completes them. */
#include "reduce/exchange.h"

#include "comm/messages.h"
#include "kernel/combine.h"
#include "os/clock.h"
#include "os/parallel.h"
#include "reduce/reducer.h"

#include <string.h>

enum {
    /* What a link carries in the time of one trip. It varies little: 25 kB at 100 Gbit/s and 2
     * microseconds, and 45 kB measured on a link of 1 ms. */
    TRIP_BYTES = 32 << 10,
    MOST_REPEATED_BYTES = 16 << 20, /* beyond this, the memory of a state on each node counts */
    WAVE_MOST = 256                 /* pieces that threads write at a time, to bound the stack */
};
static const double packing_seconds = 3e-9; /* for a number, with its unpacking; measured */
/* After a long wait a rank naps through the next, which leaves its core to the network's software.
 * The sum's tail then takes a trip of its own. */
static const double long_wait = 0.04, longest_nap = 1e-3;
enum { NAPS_IN_A_WAIT = 300 };

struct Exchange {
    Slice slice;
    Comm *comm;
    Messages *messages;
    Wire wire;
    int threads;
    size_t count, piece_length, pieces;
    size_t nodes, node, largest_node;
    size_t *node_starts; /* in `ranks`, which lists them by node */
    int *ranks;
    bool one_trip;
    /* This rank's pieces, and those of them that it owns, each from the last to the first. */
    size_t *handled, handled_count, *owned, owned_count;
    char *outgoing, *incoming; /* a message for each handled piece; for each owned one and node */
    size_t room;               /* for a message */

    size_t sent; /* of the handled pieces, in this sum */
    double sent_bytes, plain_bytes;
    bool packs;
    double waited;      /* seconds, for the last sum */
    double saved_bytes; /* in the last sum that was packed */
};

static size_t length_of(const Exchange *self, size_t piece) {
    return size_min(self->piece_length, self->count - piece * self->piece_length);
}

static void *piece_in(const Exchange *self, const void *array, size_t piece) {
    return element_at(array, self->wire.type, piece * self->piece_length);
}

static int rank_for(const Exchange *self, size_t node, size_t piece) {
    const size_t *start = self->node_starts + node;
    return self->ranks[start[0] + piece % (start[1] - start[0])];
}

/* A rank's pieces visit the nodes in turn. The ranks of a node begin at different ones, so that a
 * few pieces are spread over the nodes too. */
static size_t owner_of(const Exchange *self, size_t piece) {
    size_t turn = piece / self->largest_node, place = piece % self->largest_node;
    return (turn + part_start(self->nodes, self->largest_node, place)) % self->nodes;
}

static bool owns(const Exchange *self, size_t node, size_t piece) {
    return self->one_trip || node == owner_of(self, piece);
}

/* From 1 on. No two nodes have the same one at the same distance, so none is swamped. */
static size_t other_node(const Exchange *self, size_t distance) {
    return (self->node + distance) % self->nodes;
}

/* Where an owned piece's message from that node lies; or any handled piece's from this node. */
static char *message_of(const Exchange *self, size_t piece, size_t owned, size_t node) {
    return node == self->node ? self->outgoing + piece / (size_t)self->comm->node_size * self->room
                              : self->incoming + (owned * self->nodes + node) * self->room;
}

void exchange_begin(Exchange *self) {
    self->sent = 0;
    self->sent_bytes = self->plain_bytes = 0;
    for (size_t i = 0; i < self->owned_count; i++)
        for (size_t distance = 1; distance < self->nodes; distance++) {
            size_t piece = self->owned[i], node = other_node(self, distance);
            messages_receive(self->messages, message_of(self, piece, i, node), self->room,
                             rank_for(self, node, piece));
        }
}

typedef struct {
    const Exchange *exchange;
    void *const *parts;
    size_t part_count;
    size_t bytes[WAVE_MOST];
} Wave;

static void write_piece(void *context, size_t index) {
    Wave *wave = context;
    const Exchange *self = wave->exchange;
    size_t piece = self->handled[self->sent + index], length = length_of(self, piece);
    _Alignas(64) double added[WIRE_MOST_BYTES / sizeof(double)];
    const void *sums = piece_in(self, wave->parts[0], piece);
    for (size_t part = 1; part < wave->part_count; part++, sums = added)
        combine(self->wire.type)
            ->add_scale(length, sums, piece_in(self, wave->parts[part], piece), 1, added);
    wave->bytes[index] =
        wire_write(self->wire, length, sums, self->packs, message_of(self, piece, 0, self->node));
}

static void send_piece(Exchange *self, size_t piece, size_t bytes) {
    self->sent_bytes += (double)bytes;
    self->plain_bytes += (double)wire_plain_bytes(self->wire, length_of(self, piece));
    for (size_t distance = 1; distance < self->nodes; distance++)
        if (owns(self, other_node(self, distance), piece))
            messages_send(self->messages, message_of(self, piece, 0, self->node), bytes,
                          rank_for(self, other_node(self, distance), piece));
}

void exchange_send(Exchange *self, void *const *parts, size_t part_count, size_t first) {
    size_t end = self->sent;
    while (end < self->handled_count && self->handled[end] * self->piece_length >= first)
        end++;
    Wave wave;
    wave.exchange = self;
    wave.parts = parts;
    wave.part_count = part_count;
    while (self->sent < end) {
        double numbers = (double)((end - self->sent) * self->piece_length * part_count);
        size_t width = size_min(parallel_tasks(self->threads, READING_FLOPS * numbers),
                                size_min(end - self->sent, WAVE_MOST));
        parallel_run(width, write_piece, &wave);
        for (size_t i = 0; i < width; i++)
            send_piece(self, self->handled[self->sent++], wave.bytes[i]);
    }
    if (first > 0 && self->sent > 0)
        messages_advance(self->messages);
}

typedef struct {
    const Exchange *exchange;
    void *sums;
    size_t threads;
} Adding;

/* In the nodes' order and with its own part as it was sent, so that all owners get the same bits.
 */
static void add_pieces(void *context, size_t thread) {
    const Adding *adding = context;
    const Exchange *self = adding->exchange;
    for (size_t i = thread; i < self->owned_count; i += adding->threads) {
        size_t piece = self->owned[i], length = length_of(self, piece);
        void *sums = piece_in(self, adding->sums, piece);
        memset(sums, 0, length * element_size(self->wire.type));
        for (size_t node = 0; node < self->nodes; node++)
            wire_add(self->wire, length, message_of(self, piece, i, node), sums);
    }
}

/* Packing changes no bit of the sum, so each rank may go by its own clock. */
static void choose_packing(Exchange *self) {
    if (self->packs)
        self->saved_bytes = self->plain_bytes - self->sent_bytes;
    double numbers = (double)(self->handled_count * self->piece_length);
    self->packs = self->waited * self->saved_bytes > packing_seconds * numbers * self->sent_bytes;
}

void exchange_finish(Exchange *self, void *sums, double *tail, size_t tail_count) {
    Comm *comm = self->comm;
    double began = clock_now();
    if (self->waited > long_wait)
        messages_doze(self->messages, fmin(self->waited / NAPS_IN_A_WAIT, longest_nap));
    if (comm->node_rank == 0)
        comm_sum(comm_leaders(comm), tail, tail_count, ELEMENT_F64);
    comm_broadcast(comm_node(comm), tail, tail_count * sizeof *tail, 0);
    messages_wait(self->messages);
    self->waited = clock_now() - began;
    choose_packing(self);
    double numbers = (double)(self->owned_count * self->piece_length * self->nodes);
    Adding adding = {self, sums, parallel_tasks(self->threads, READING_FLOPS * numbers)};
    parallel_run(adding.threads, add_pieces, &adding);
}

static size_t bytes_of(const Exchange *self, size_t piece) {
    return length_of(self, piece) * element_size(self->wire.type);
}

static void begin_all_gather(Exchange *self, void *array) {
    for (const size_t *piece = self->handled; piece < self->handled + self->handled_count; piece++)
        if (!owns(self, self->node, *piece))
            messages_receive(self->messages, piece_in(self, array, *piece), bytes_of(self, *piece),
                             rank_for(self, owner_of(self, *piece), *piece));
    for (const size_t *piece = self->owned; piece < self->owned + self->owned_count; piece++)
        for (size_t distance = 1; distance < self->nodes; distance++)
            messages_send(self->messages, piece_in(self, array, *piece), bytes_of(self, *piece),
                          rank_for(self, other_node(self, distance), *piece));
}

void exchange_join(Exchange *self, void *array, double *totals, size_t total_count) {
    if (array && !self->one_trip)
        begin_all_gather(self, array);
    comm_sum(self->one_trip ? comm_node(self->comm) : self->comm, totals, total_count, ELEMENT_F64);
    messages_wait(self->messages);
    if (array)
        comm_barrier(comm_node(self->comm));
}

/* Slice.gather. Rank 0 is on node 0. */
static void gather(const Slice *slice, void *array, bool to_all) {
    const Exchange *self = (const Exchange *)slice;
    for (size_t piece = 0; piece < self->pieces; piece++) {
        int holder = rank_for(self, self->one_trip ? 0 : owner_of(self, piece), piece);
        if (holder != 0 && holder == self->comm->rank)
            messages_send(self->messages, piece_in(self, array, piece), bytes_of(self, piece), 0);
        else if (holder != 0 && self->comm->rank == 0)
            messages_receive(self->messages, piece_in(self, array, piece), bytes_of(self, piece),
                             holder);
    }
    messages_wait(self->messages);
    if (to_all)
        comm_broadcast(self->comm, array, self->count * element_size(self->wire.type), 0);
}

const Slice *exchange_slice(const Exchange *self) {
    return &self->slice;
}

typedef struct {
    int node, node_rank, node_size, threads;
} Member;

/* Gives whether all nodes have as many ranks, and all ranks as many threads. */
static bool list_ranks(Exchange *self, Member *members) {
    Comm *comm = self->comm;
    Member own = {comm->node_rank ? 0 : comm_leaders(comm)->rank, comm->node_rank, comm->node_size,
                  self->threads};
    comm_broadcast(comm_node(comm), &own.node, sizeof own.node, 0);
    comm_gather(comm, &own, sizeof own, members);
    self->node = (size_t)own.node;
    bool alike = true;
    for (const Member *member = members; member < members + comm->size; member++) {
        self->node_starts[member->node + 1] = (size_t)member->node_size;
        self->largest_node = size_max(self->largest_node, (size_t)member->node_size);
        alike &= member->node_size == own.node_size && member->threads == own.threads;
    }
    for (size_t node = 0; node < self->nodes; node++)
        self->node_starts[node + 1] += self->node_starts[node];
    for (int rank = 0; rank < comm->size; rank++)
        self->ranks[self->node_starts[members[rank].node] + (size_t)members[rank].node_rank] = rank;
    return alike;
}

/* In one trip a node sends the sum n - 1 times, and in two 2 (n - 1) / n times. */
static bool one_trip_pays(const Exchange *self) {
    size_t bytes = self->count * element_size(self->wire.type), n = self->nodes;
    return bytes <= MOST_REPEATED_BYTES && bytes * (n - 1) * (n - 2) / n <= TRIP_BYTES;
}

static void cut_pieces(Exchange *self, size_t chunk) {
    size_t owners = size_max(1, self->largest_node * (self->one_trip ? 1 : self->nodes));
    size_t chunks = size_max(1, divide_up(self->count, chunk));
    size_t longest = WIRE_MOST_BYTES / element_size(self->wire.type) / chunk;
    size_t for_each = divide_up(chunks, owners * longest); /* pieces, all of about one length */
    self->piece_length = divide_up(chunks, owners * for_each) * chunk;
    self->pieces = divide_up(self->count, self->piece_length);
    self->room = wire_room(self->wire, self->piece_length);
}

static void take_pieces(Exchange *self, size_t chunk, Pool *pool) {
    size_t most = divide_up(self->pieces, (size_t)self->comm->node_size);
    size_t *chunks = POOL_NEW(pool, size_t, most * self->piece_length / chunk);
    self->slice = (Slice){chunk, chunks, .gather = gather};
    self->handled = POOL_NEW(pool, size_t, most);
    self->owned = POOL_NEW(pool, size_t, most);
    for (size_t piece = self->pieces; !pool->refused_bytes && piece-- > 0;) {
        if (rank_for(self, self->node, piece) != self->comm->rank)
            continue;
        self->handled[self->handled_count++] = piece;
        if (!owns(self, self->node, piece))
            continue;
        self->owned[self->owned_count++] = piece;
        for (size_t at = 0; at < length_of(self, piece); at += chunk)
            chunks[self->slice.count++] = (piece * self->piece_length + at) / chunk;
    }
    self->outgoing = pool_reserve(pool, most, self->room);
    self->incoming = pool_reserve(pool, self->owned_count * self->nodes, self->room);
    self->messages =
        messages_create(self->comm, self->pieces + 2 * self->owned_count * self->nodes, pool);
}

static bool all_pools_are_sound(const Context *context) {
    int64_t failures = context->pool->refused_bytes != 0;
    comm_sum(context->comm, &failures, 1, ELEMENT_I64);
    return !failures;
}

Exchange *exchange_create(Context *context, size_t count, size_t chunk, Wire wire) {
    Comm *comm = context->comm;
    Pool *pool = context->pool;
    Exchange exchange = {.comm = comm,
                         .wire = wire,
                         .threads = context->threads,
                         .count = count,
                         .nodes = (size_t)comm->nodes,
                         .node_starts = POOL_NEW(pool, size_t, (size_t)comm->nodes + 1),
                         .ranks = POOL_NEW(pool, int, (size_t)comm->size),
                         .packs = true};
    Exchange *self = pool_copy(pool, &exchange, 1, sizeof exchange);
    Member *members = POOL_NEW(pool, Member, (size_t)comm->size);
    if (!all_pools_are_sound(context) || !self || !members)
        return NULL;
    /* Unlike nodes would add a norm's terms in different orders, and so drift apart. */
    self->one_trip = list_ranks(self, members) && one_trip_pays(self);
    pool_free(pool, members);
    cut_pieces(self, chunk);
    take_pieces(self, chunk, pool);
    return all_pools_are_sound(context) ? self : NULL;
}
