#include "reduce/pass.h"

#include "core/sizes.h"
#include "os/clock.h"
#include "os/parallel.h"

/* In seconds: how often the ranks ask each other whether to stop, and how long a run of short
 * passes may go without asking. Both are shorter than a user notices. */
static const double confer_every = 0.1, unwatched_budget = 0.02;

void pass_begin(Pass *pass) {
    memset(pass->sum->begun, 0, (size_t)pass->sum->context->threads * sizeof(bool));
    Comm *comm = pass->sum->context->comm;
    comm->reductions++;
    const Summand *summand = pass->summand;
    comm->reduced_bytes += (double)(triangles_packed_count(summand->triangles, summand->count) *
                                    element_size(summand->type));
    if (pass->watched)
        pass->began = pass->conferred = clock_now();
}

bool pass_reserve(Pass *pass, size_t spares) {
    RowSum *self = pass->sum;
    Comm *comm = self->context->comm;
    size_t bytes = (pass->summand->count + FLAG_SLOTS) * element_size(pass->summand->type);
    size_t count = (size_t)self->context->threads + spares;
    if (bytes <= self->buffer_bytes && count <= self->buffer_count)
        return true;
    pool_release(&self->buffer_pool);
    self->buffer_bytes = size_max(bytes, self->buffer_bytes);
    self->buffer_count = count = size_max(count, self->buffer_count);
    /* The second half is the tree's stack of spares. */
    self->buffers = POOL_NEW(&self->buffer_pool, void *, 2 * count);
    for (size_t i = 0; self->buffers && i < count; i++)
        self->buffers[i] = pool_alloc(&self->buffer_pool, self->buffer_bytes, 1);
    pool_ok(&self->buffer_pool, pass->error);
    if (comm_agree(comm, pass->error))
        return true;
    self->buffer_bytes = self->buffer_count = 0;
    return false;
}

/* Every rank calls this when it has worked for a while, and over and over once it has finished.
 * Gives whether any rank is still at work. */
static bool confer(Pass *pass, bool working) {
    Comm *comm = pass->sum->context->comm;
    double message[2 + FLAG_SLOTS] = {working, clock_now() - pass->began};
    bool sound = comm_sum_flagged(comm, message, 2, ELEMENT_F64, pass->error);
    if (sound && message[0] != 0 && comm->raised & FLAG_STOP)
        error_set(pass->error, SCREE_INTERRUPTED, "stopped on request");
    pass->abandoned = error_is_set(pass->error);
    pass->conferred = clock_now();
    pass->sum->unwatched_passes = (size_t)fmin(100, unwatched_budget * comm->size / message[1]);
    pass->sum->watched_count = pass->summand->count;
    return message[0] != 0;
}

bool pass_end(Pass *pass) {
    while (pass->watched && !pass->abandoned && confer(pass, false))
        continue;
    return !pass->abandoned;
}

bool pass_give_whole(Pass *pass, void *sums, size_t most_threads, Reduction *reduction) {
    const Summand *summand = pass->summand;
    pass->sum->whole = sums;
    *reduction = (Reduction){&pass->sum->whole, 1, sums, .most_threads = most_threads};
    for (size_t i = 0; sums && i < summand->tail; i++)
        reduction->tail[i] = real_get(sums, summand->type, summand->count - summand->tail + i);
    return sums;
}

static void confer_if_due(Pass *pass) {
    if (pass->watched && clock_now() - pass->conferred > confer_every)
        confer(pass, true);
}

void pass_add(Pass *pass, size_t thread, Rows rows, void *sums, bool first) {
    const Summand *summand = pass->summand;
    RowSum *sum = pass->sum;
    if (!sum->begun[thread] && summand->begin)
        summand->begin(summand->context, (int)thread);
    sum->begun[thread] = true;
    if (first && !summand->overwrites && summand->count)
        memset(sums, 0, summand->count * element_size(summand->type));
    for (size_t done = 0; done < rows.count && !pass->abandoned; done += sum->block_rows) {
        Rows next = rows_slice(rows, done, size_min(sum->block_rows, rows.count - done));
        Block block = block_reader_fetch(sum->readers[thread], next);
        if (pass->in_last_window && done + next.count == rows.count)
            block.listener = pass->listener;
        block.threads = pass->has_idle_threads ? sum->context->threads : 1;
        summand->add(summand->context, (int)thread, &block, sums, first && done == 0);
        if (thread == 0)
            confer_if_due(pass);
    }
}

size_t pass_threads(const Pass *pass, size_t rows) {
    const RowSum *sum = pass->sum;
    double flops = pass->summand->flops_per_row;
    if (flops == 0)
        flops = sum->dataset->values_per_row + (double)pass->summand->count;
    double total = (double)rows * (flops + ROW_OVERHEAD_FLOPS);
    size_t threads = size_min(rows, parallel_tasks(sum->context->threads, total));
    if (pass->summand->type != ELEMENT_F32) {
        /* Each further thread clears and merges all the sums, at about 10 flops a number, so the
         * time total / threads + threads * merging is least here. */
        double merging = 10 * ((double)pass->summand->count + 1);
        return size_min(threads, (size_t)fmax(1, sqrt(total / merging)));
    }
    /* A network's step runs near peak speed, about 100 flops a nanosecond. Waking a thread takes
     * some 25 microseconds, and moving a parameter to it and its gradient back under 2 nanoseconds.
     */
    const double flops_to_wake = 2.5e6, flops_to_move = 170;
    double thread_cost = flops_to_wake + flops_to_move * (double)pass->summand->count;
    return size_min(threads, (size_t)fmax(1, total / thread_cost));
}

typedef struct {
    Pass *pass;
    Rows rows;
    size_t threads, filled;
    void *const *parts;
} Window;

static void add_share(void *context, size_t thread) {
    const Window *window = context;
    size_t begin = part_start(window->rows.count, window->threads, thread);
    size_t end = part_start(window->rows.count, window->threads, thread + 1);
    pass_add(window->pass, thread, rows_slice(window->rows, begin, end - begin),
             window->parts[thread], thread >= window->filled);
}

static void end_share(void *context, size_t thread) {
    const Window *window = context;
    const Summand *summand = window->pass->summand;
    summand->end(summand->context, (int)thread, window->parts[thread]);
}

size_t pass_share(Pass *pass, Rows rows, size_t threads, void *const *parts) {
    Dataset *dataset = pass->sum->dataset;
    /* Whole blocks in each window, so that streaming cuts the same blocks as memory does. */
    size_t span = dataset->window, block_rows = pass->sum->block_rows;
    if (span < rows.count && span > block_rows)
        span -= span % block_rows;
    Window window = {.pass = pass, .parts = parts};
    pass->has_idle_threads = threads == 1 && !pass->keeps_bits;
    for (size_t done = 0; done < rows.count && !pass->abandoned; done += window.rows.count) {
        window.rows = rows_slice(rows, done, size_min(span, rows.count - done));
        if (error_is_set(pass->error) || !dataset_load(dataset, window.rows, pass->error))
            return 0;
        size_t next = done + window.rows.count;
        if (next < rows.count)
            dataset_read_ahead(dataset, rows_slice(rows, next, size_min(span, rows.count - next)));
        window.threads = size_min(threads, window.rows.count);
        pass->in_last_window = threads == 1 && next == rows.count;
        parallel_run(window.threads, add_share, &window);
        window.filled = size_max(window.filled, window.threads);
    }
    if (pass->summand->end && window.filled)
        parallel_run(window.filled, end_share, &window);
    return window.filled;
}
