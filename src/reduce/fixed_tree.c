/* The reducer of --reproducible. The rows are cut into leaves that ignore the ranks and threads.
 * One thread sums each leaf, and one fixed tree joins them, so the bits are always the same. */
#include "os/parallel.h"
#include "reduce/tree.h"

enum { WAVE_MOST = 256 }; /* threads at work, to bound the stack */

typedef struct {
    Reducer base;
    size_t leaves;
    Tree tree;
} FixedTree;

static size_t rows_below(Rows rows, size_t end) {
    size_t low = 0, high = rows.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (rows_at(rows, middle) < end)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Among this rank's rows. A subset has the leaves of its whole, to which the ranks are aligned. */
static size_t leaf_end(const Dataset *dataset, size_t leaves, size_t leaf) {
    return dataset->whole
               ? rows_below(dataset->rows_in_whole, leaf_end(dataset->whole, leaves, leaf))
               : part_start(dataset->total, leaves, leaf + 1) - dataset->first;
}

Rows fixed_tree_take_leaf(const Dataset *dataset, size_t leaves, Rows *rows, size_t leaf) {
    size_t count = rows_below(*rows, leaf_end(dataset, leaves, leaf));
    Rows taken = rows_slice(*rows, 0, count);
    *rows = rows_slice(*rows, count, rows->count - count);
    return taken;
}

/* As many leaves as there are threads to work on them. */
typedef struct {
    Pass *pass;
    Rows rows[WAVE_MOST];
    void *sums[WAVE_MOST];
} Wave;

static void add_leaf(void *context, size_t thread) {
    Wave *wave = context;
    const Summand *summand = wave->pass->summand;
    if (!wave->sums[thread])
        return;
    pass_add(wave->pass, thread, wave->rows[thread], wave->sums[thread], true);
    if (summand->end)
        summand->end(summand->context, (int)thread, wave->sums[thread]);
}

static bool begin(Reducer *base, Pass *pass, Rows rows) {
    FixedTree *self = (FixedTree *)base;
    pass->keeps_bits = true;
    if (!pass_reserve(pass, tree_buffers(self->leaves)))
        return false;
    const Comm *comm = pass->sum->context->comm;
    Dataset *dataset = pass->sum->dataset;
    size_t rank = (size_t)comm->rank, ranks = (size_t)comm->size;
    size_t leaf = part_start(self->leaves, ranks, rank);
    size_t end = part_start(self->leaves, ranks, rank + 1);
    /* A streamed window holds part of one leaf, which is one thread's work. */
    bool held = dataset_holds(dataset, rows);
    size_t threads = held ? size_clamp(pass_threads(pass, rows.count), 1, WAVE_MOST) : 1;
    tree_begin(&self->tree, pass, self->leaves);
    Wave wave;
    wave.pass = pass;
    while (leaf < end && !pass->abandoned && !error_is_set(pass->error)) {
        size_t width = size_min(threads, end - leaf);
        for (size_t i = 0; i < width; i++) {
            wave.rows[i] = fixed_tree_take_leaf(dataset, self->leaves, &rows, leaf + i);
            wave.sums[i] = wave.rows[i].count ? tree_take_buffer(&self->tree) : NULL;
        }
        if (held)
            parallel_run(width, add_leaf, &wave);
        else if (width)
            pass_share(pass, wave.rows[0], 1, wave.sums);
        for (size_t i = 0; i < width; i++)
            tree_add_leaf(&self->tree, leaf++, wave.sums[i]);
    }
    return true;
}

static bool finish(Reducer *base, Pass *pass, Reduction *reduction) {
    /* What a reader totals by thread would depend on their number. */
    return pass_give_whole(pass, tree_finish(&((FixedTree *)base)->tree, pass), 1, reduction);
}

Reducer *fixed_tree_reducer(size_t leaves, Pool *pool) {
    return pool_copy(pool, &(FixedTree){{.begin = begin, .finish = finish}, .leaves = leaves}, 1,
                     sizeof(FixedTree));
}
