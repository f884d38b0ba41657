#include "objective/descent.h"

#include "core/parallel.h"
#include "core/sizes.h"
#include "kernel/combine.h"
#include "objective/data_terms.h"

/* Slices are whole chunks, which stay in the first-level cache from the sum to the update. */
enum { CHUNK = 1024, MOST_THREADS = 256, SLICE_FLOPS = 40 };

/* One gradient for each thread of each rank on the node, in memory that they share. */
typedef struct Exchange {
    void **parts;
    size_t parts_per_rank;
    int64_t *filled; /* by each rank, in this step */
    void **sources;  /* the filled parts */
} Exchange;

typedef struct {
    double penalty, gradient_square, step_square;
} Totals;

/* One trip over this rank's slice of the parameters. */
typedef struct {
    DataObjective *objective;
    Descent *descent;
    void *x;
    void *const *sources; /* their sum is the gradient */
    size_t source_count;
    Comm *sharers; /* the ranks that divide the parameters; NULL if this one has them all */
    double factor; /* multiplies the sum */
    bool penalises, measures;
    bool applies; /* else the result replaces the first source */
    size_t threads;
    Totals *totals; /* by thread */
} Sweep;

static void sweep_chunk(const Sweep *sweep, size_t begin, size_t count, Totals *totals) {
    Element type = sweep->objective->base.precision;
    const Combine *kernels = combine(type);
    _Alignas(64) double local[CHUNK];
    const void *sum = element_at(sweep->sources[0], type, begin);
    void *gradient = sweep->applies ? local : (void *)sum;
    for (size_t next = 1; next + 1 < sweep->source_count; next++) {
        kernels->add_scale(count, sum, element_at(sweep->sources[next], type, begin), 1, gradient);
        sum = gradient;
    }
    const void *last = sweep->source_count > 1
                           ? element_at(sweep->sources[sweep->source_count - 1], type, begin)
                           : NULL;
    kernels->add_scale(count, sum, last, sweep->factor, gradient);
    if (sweep->penalises)
        totals->penalty += kernels->penalise(count, sweep->objective->l2 + begin,
                                             element_at(sweep->x, type, begin), gradient);
    if (sweep->measures)
        totals->gradient_square += kernels->squared_norm(count, gradient);
    if (sweep->applies)
        totals->step_square +=
            sweep->descent->apply(sweep->descent->context, begin, begin + count, gradient);
}

static void sweep_share(void *context, size_t thread) {
    const Sweep *sweep = context;
    size_t size = sweep->objective->base.size, chunks = divide_up(size, CHUNK), first = 0;
    if (sweep->sharers) {
        size_t rank = (size_t)sweep->sharers->rank, ranks = (size_t)sweep->sharers->size;
        first = part_start(chunks, ranks, rank);
        chunks = part_start(chunks, ranks, rank + 1) - first;
    }
    Totals totals = {0};
    size_t end = first + part_start(chunks, sweep->threads, thread + 1);
    for (size_t chunk = first + part_start(chunks, sweep->threads, thread); chunk < end; chunk++)
        sweep_chunk(sweep, chunk * CHUNK, size_min(CHUNK, size - chunk * CHUNK), &totals);
    sweep->totals[thread] = totals;
}

/* Adds the sweep's totals over threads and sharers, which also makes its writes visible. */
static void run_sweep(Sweep *sweep, Totals *sum) {
    Totals totals[MOST_THREADS];
    double own[3] = {0};
    sweep->totals = totals;
    parallel_run(sweep->threads, sweep_share, sweep);
    sweep->totals = NULL;
    for (size_t thread = 0; thread < sweep->threads; thread++) {
        own[0] += totals[thread].penalty;
        own[1] += totals[thread].gradient_square;
        own[2] += totals[thread].step_square;
    }
    if (sweep->sharers)
        comm_sum(sweep->sharers, own, 3, ELEMENT_F64);
    sum->penalty += own[0];
    sum->gradient_square += own[1];
    sum->step_square += own[2];
}

/* Leaves the sweep's result in its first source, which later sweeps then read alone. */
static void settle(Sweep *sweep, Totals *totals) {
    sweep->applies = false;
    run_sweep(sweep, totals);
    sweep->source_count = 1;
    sweep->factor = 1;
    sweep->penalises = sweep->measures = false;
}

/* Each node sums its gradients, and the leaders sum those. The tail rides along. */
static bool sum_across_nodes(Sweep *sweep, double *tail, Error *error) {
    Comm *comm = sweep->objective->context->comm;
    Element type = sweep->objective->base.precision;
    size_t size = sweep->objective->base.size, tail_count = TAIL_COUNT + FLAG_SLOTS;
    if (sweep->source_count > 1)
        settle(sweep, &(Totals){0});
    if (comm->node_rank == 0) {
        void *slots = element_at(sweep->sources[0], type, size);
        combine(type)->from_doubles(tail_count, tail, slots);
        comm_sum(comm_leaders(comm), sweep->sources[0], size + tail_count, type);
        for (size_t i = 0; i < tail_count; i++)
            tail[i] = real_get(slots, type, i);
    }
    comm_broadcast(comm_node(comm), tail, tail_count * sizeof *tail, 0);
    return comm_read_flags(comm, tail + TAIL_COUNT, ELEMENT_F64, error);
}

static bool gather_shared(Sweep *sweep, const Summand *summand, double *tail, Error *error) {
    DataObjective *self = sweep->objective;
    Exchange *exchange = self->exchange;
    Comm *comm = self->context->comm;
    void **own = exchange->parts + (size_t)comm->node_rank * exchange->parts_per_rank;
    size_t filled = row_sum_parts(self->sum, self->rows, summand, own, error);
    if (!filled && comm->node_rank == 0) /* the first part always holds the node's sum */
        memset(own[filled++], 0, summand->count * element_size(summand->type));
    exchange->filled[comm->node_rank] = (int64_t)filled;
    for (size_t part = 0; part < filled; part++)
        for (size_t i = 0; i < TAIL_COUNT; i++)
            tail[i] += real_get(own[part], summand->type, self->base.size + i);
    comm_write_flags(comm, tail + TAIL_COUNT, ELEMENT_F64, error);
    comm_sum(comm_node(comm), tail, TAIL_COUNT + FLAG_SLOTS, ELEMENT_F64);

    sweep->sources = exchange->sources;
    sweep->source_count = 0;
    sweep->sharers = comm_node(comm);
    for (size_t rank = 0; rank < (size_t)comm->node_size; rank++)
        for (size_t part = 0; part < (size_t)exchange->filled[rank]; part++)
            exchange->sources[sweep->source_count++] =
                exchange->parts[rank * exchange->parts_per_rank + part];
    return comm->nodes > 1 ? sum_across_nodes(sweep, tail, error)
                           : comm_read_flags(comm, tail + TAIL_COUNT, ELEMENT_F64, error);
}

static void update(Sweep *sweep, Totals *totals) {
    Descent *descent = sweep->descent;
    const Objective *base = &sweep->objective->base;
    if (descent->clip > 0 || !descent->elementwise) {
        settle(sweep, totals);
        double norm = sqrt(totals->gradient_square);
        sweep->factor = norm > descent->clip ? descent->clip / norm : 1;
    }
    if (descent->elementwise) {
        sweep->applies = true;
        run_sweep(sweep, totals);
        return;
    }
    if (sweep->factor != 1)
        settle(sweep, totals);
    totals->step_square = descent->apply(descent->context, 0, base->size, sweep->sources[0]);
}

bool data_objective_descend(Objective *base, void *x, Descent *descent, Error *error) {
    DataObjective *self = (DataObjective *)base;
    Terms terms = {
        .objective = self, .params = x, .vector_count = base->size, .type = base->precision};
    Summand summand = loss_summand(&terms);
    Sweep sweep = {.objective = self, .descent = descent, .x = x, .factor = 1, .threads = 1};
    /* Totals summed by thread would depend on their number. */
    if (!self->context->settings->reproducible)
        sweep.threads = size_min(
            MOST_THREADS, parallel_tasks(self->context->threads, SLICE_FLOPS * (double)base->size));
    double tail[TAIL_COUNT + FLAG_SLOTS] = {0};
    void *whole = NULL;
    if (self->exchange) {
        if (!gather_shared(&sweep, &summand, tail, error))
            return false;
    } else {
        if (!(whole = row_sum(self->sum, self->rows, &summand, error)))
            return false;
        sweep.sources = &whole;
        sweep.source_count = 1;
        for (size_t i = 0; i < TAIL_COUNT; i++)
            tail[i] = real_get(whole, terms.type, base->size + i);
    }

    Totals totals = {0};
    base->evaluations++;
    sweep.factor = data_objective_account(self, self->global_rows, tail[TAIL_WEIGHT]);
    sweep.penalises = self->l2;
    sweep.measures = descent->measure || descent->clip > 0;
    descent->value = tail[TAIL_LOSS] * sweep.factor;
    if (isfinite(descent->value))
        update(&sweep, &totals);
    descent->value += totals.penalty;
    descent->gradient_norm = descent->measure ? sqrt(totals.gradient_square) : NAN;
    descent->step_norm = descent->measure ? sqrt(totals.step_square) : NAN;
    return true;
}

bool data_objective_share_steps(DataObjective *self, size_t state_bytes) {
    Comm *comm = self->context->comm;
    Pool *pool = self->context->pool;
    int64_t threads = self->context->threads;
    comm_max(comm_node(comm), &threads, 1, ELEMENT_I64);
    size_t ranks = (size_t)comm->node_size, count = ranks * (size_t)threads;
    size_t part_bytes = round_up(
        (self->base.size + TAIL_COUNT + FLAG_SLOTS) * element_size(self->base.precision), 4096);
    size_t bytes = count * part_bytes + ranks * sizeof(int64_t);
    Exchange *exchange = POOL_NEW(pool, Exchange, 1);
    void **pointers = POOL_NEW(pool, void *, 2 * count);
    int64_t refusals = !exchange || !pointers || !comm_can_share(comm, bytes + state_bytes);
    comm_sum(comm, &refusals, 1, ELEMENT_I64);
    if (refusals || !exchange || !pointers)
        return false;
    char *memory = comm_share(comm, bytes, pool);
    if (!memory)
        return false;
    for (size_t part = 0; part < count; part++)
        pointers[part] = memory + part * part_bytes;
    *exchange = (Exchange){.parts = pointers,
                           .parts_per_rank = (size_t)threads,
                           .filled = (int64_t *)(memory + count * part_bytes),
                           .sources = pointers + count};
    self->exchange = exchange;
    return true;
}
