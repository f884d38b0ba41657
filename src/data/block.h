/* A cache-sized run of rows, as models see it. */
#ifndef SCREE_DATA_BLOCK_H
#define SCREE_DATA_BLOCK_H

#include "core/element.h"

/* Rows of this rank's shard, counted from 0: `index[0 .. count)`, or else a range from `first`. */
typedef struct {
    const size_t *index;
    size_t first, count;
} Rows;

static inline size_t rows_at(Rows rows, size_t position) {
    return rows.index ? rows.index[position] : rows.first + position;
}

static inline Rows rows_slice(Rows rows, size_t from, size_t count) {
    return rows.index ? (Rows){rows.index + from, 0, count}
                      : (Rows){NULL, rows.first + from, count};
}

/* How a model wants its blocks. A value v arrives as (v - shift) / scale; NULL means 0 and 1,
 * and a scale of 0, as of a constant, counts as 1. */
typedef struct {
    Element type; /* of x: F32 or F64 */
    size_t most_rows;
    const double *x_shift, *x_scale; /* by feature; sparse rows store each one with a shift */
    const double *y_shift, *y_scale; /* by target; real targets only */
} BlockFormat;

static inline double scale_factor(const double *scale, size_t at) {
    return scale && scale[at] != 0 ? 1 / scale[at] : 1;
}

/* Hears which numbers of a sum over rows are final, so that they can travel during the rest of the
 * work. It moves them on at each call, so it may be told the same again. */
typedef struct {
    void (*final_from)(void *context, size_t first);
    void *context;
} Listener;

static inline void listener_tell(const Listener *listener, size_t first) {
    if (listener)
        listener->final_from(listener->context, first);
}

typedef struct {
    size_t count;
    Element type;
    /* Dense: count by features, row-major. Sparse: row i has the values x[k] in the columns
     * column[k], for k from row_start[i] to row_start[i + 1]; row_start[0] need not be 0. */
    const void *x;
    const int64_t *row_start; /* NULL when dense */
    const int32_t *column;
    const double *y;      /* count by targets; a class is its index; NULL without targets */
    const double *weight; /* count, with 1 / sigma^2 included; NULL when all are 1 */
    Rows rows;            /* which rows these are */
    const double *offset; /* count, to add to a linear predictor; NULL without one */
    const double *extra;  /* count by `extras`, as the request listed them; a level is its index */
    size_t extras;
    const Listener *listener; /* only ever in the last block of a gradient; a model may ignore it */
    int threads; /* above 1 where it is the only block at work: a model may use so many */
} Block;

/* Where in x a row begins, dense or sparse. */
static inline size_t block_row_start(const Block *block, size_t features, size_t row) {
    return block->row_start ? (size_t)block->row_start[row] : row * features;
}

static inline Block block_slice(const Block *block, size_t features, size_t targets, size_t from,
                                size_t count) {
    Block part = *block;
    part.count = count;
    part.rows = rows_slice(block->rows, from, count);
    if (part.y)
        part.y += from * targets;
    if (part.weight)
        part.weight += from;
    if (part.offset)
        part.offset += from;
    if (part.extra)
        part.extra += from * part.extras;
    if (part.row_start)
        part.row_start += from;
    else
        part.x = element_at(block->x, block->type, from * features);
    return part;
}

#endif
