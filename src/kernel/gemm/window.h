/* Parts of a product's operands. They count only the live rows of B and C. */
#ifndef SCREE_KERNEL_GEMM_WINDOW_H
#define SCREE_KERNEL_GEMM_WINDOW_H

#include "kernel/gemm.h"
#include "kernel/gemm/tiles.h"

/* Rows [first_row, first_row + rows) by the like columns of an operand, as it is multiplied. */
typedef struct {
    size_t first_row, rows, first_column, columns;
} Window;

/* Drops the first `count` items of a list, or else of the array that it would index. */
static inline void *skip_items(Element real, const void *array, size_t step, const uint32_t **list,
                               size_t count) {
    if (*list)
        *list += count;
    return element_at(array, real, *list ? 0 : count * step);
}

static inline Move move_from(Element real, Operand operand, RowList stored_rows, Window window) {
    if (operand.transposed)
        window = (Window){window.first_column, window.columns, window.first_row, window.rows};
    const uint32_t *list = stored_rows.index;
    const void *from = skip_items(real, operand.data, operand.stride, &list, window.first_row);
    return (Move){window.rows, window.columns, element_at(from, real, window.first_column),
                  operand.stride, .from_rows = list};
}

static inline Move move_from_b(const Product *product, Window window) {
    return move_from(product->real, product->b, product->live_b, window);
}

static inline Move move_to(Move move, void *to, size_t to_stride) {
    move.to = to;
    move.to_stride = to_stride;
    return move;
}

/* Fills in the slab for a window of B, but for B itself. */
static inline void slab_for(const Product *product, Window window, Slab *slab) {
    Operand a = product->a;
    bool first = window.first_row == 0;
    slab->m = product->m;
    slab->n = window.columns;
    slab->k = window.rows;
    slab->a_row_step = a.transposed ? 1 : a.stride;
    slab->a_step = a.transposed ? a.stride : 1;
    slab->a_rows = slab->c_rows = product->live_c.index;
    slab->a_words = product->live_b.index;
    slab->a = skip_items(product->real, a.data, slab->a_step, &slab->a_words, window.first_row);
    slab->c = element_at(product->c, product->real, window.first_column);
    slab->c_stride = product->c_stride;
    slab->accumulate = product->accumulate || !first;
    slab->row_bias = first ? product->row_bias : NULL;
    bool gates = product->gate && window.first_row + window.rows == product->k;
    slab->gate = gates ? element_at(product->gate, product->real, window.first_column) : NULL;
    slab->top = 0;
    slab->full_rows = SIZE_MAX;
    slab->next = NULL;
}

static inline Slab slab_rows(Element real, Slab slab, size_t first, size_t count) {
    slab.m = count;
    slab.top += first;
    slab.a = skip_items(real, slab.a, slab.a_row_step, &slab.a_rows, first);
    if (slab.gate && !slab.c_rows)
        slab.gate = element_at(slab.gate, real, first * slab.c_stride);
    slab.c = skip_items(real, slab.c, slab.c_stride, &slab.c_rows, first);
    if (slab.row_bias)
        slab.row_bias = element_at(slab.row_bias, real, first);
    return slab;
}

#endif
