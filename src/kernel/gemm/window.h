/* Parts of a product's operands. */
#ifndef SCREE_KERNEL_GEMM_WINDOW_H
#define SCREE_KERNEL_GEMM_WINDOW_H

#include "kernel/gemm.h"
#include "kernel/gemm/tiles.h"

/* Rows [first_row, first_row + rows) by the like columns of an operand, as it is multiplied. */
typedef struct {
    size_t first_row, rows, first_column, columns;
} Window;

static inline Move move_from(Element real, Operand operand, Window window, void *to,
                             size_t to_stride) {
    if (operand.transposed)
        window = (Window){window.first_column, window.columns, window.first_row, window.rows};
    size_t first = window.first_row * operand.stride + window.first_column;
    return (Move){
        window.rows, window.columns, element_at(operand.data, real, first), operand.stride,
        to,          to_stride};
}

/* The slab for a window of B, but for B itself. */
static inline Slab slab_for(const Product *product, Window window) {
    Operand a = product->a;
    size_t a_step = a.transposed ? a.stride : 1;
    bool first = window.first_row == 0;
    return (Slab){.m = product->m,
                  .n = window.columns,
                  .k = window.rows,
                  .a = element_at(a.data, product->real, window.first_row * a_step),
                  .a_row_step = a.transposed ? 1 : a.stride,
                  .a_step = a_step,
                  .c = element_at(product->c, product->real, window.first_column),
                  .c_stride = product->c_stride,
                  .accumulate = product->accumulate || !first,
                  .row_bias = first ? product->row_bias : NULL,
                  .full_rows = SIZE_MAX};
}

#endif
