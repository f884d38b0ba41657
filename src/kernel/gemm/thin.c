#include "kernel/gemm/thin.h"

#include "core/sizes.h"
#include "kernel/gemm/window.h"

enum { FLIPPED_COUNT = 1024 };

static void multiply_by_dots(const Product *product, const Tiles *tiles) {
    enum { DEPTH = 1024, MOST_COLUMNS = 4 };
    _Alignas(64) double columns[MOST_COLUMNS * DEPTH];
    bool in_place = product->b.transposed;
    size_t depth = in_place ? product->k : DEPTH;
    for (size_t row = 0; row < product->k; row += depth) {
        Window window = {row, size_min(depth, product->k - row), 0, product->n};
        Move move = move_to(move_from_b(product, window), columns, DEPTH);
        if (!in_place)
            tiles->transpose(&move);
        Slab slab;
        slab_for(product, window, &slab);
        slab.b = in_place ? move.from : columns;
        slab.b_step = in_place ? move.from_stride : DEPTH;
        tiles->multiply_thin(&slab);
    }
}

/* Finds C^T = B^T A^T in pieces, for a thin product whose large operand lies the wrong way. */
static void multiply_flipped(const Product *product) {
    _Alignas(64) double flipped[FLIPPED_COUNT];
    Element real = product->real;
    if (product->n == 1 && product->c_stride == 1 && !product->row_bias) { /* C^T is C */
        gemm(real, 1, product->m, product->k, operand_transposed(product->b),
             operand_transposed(product->a), product->c, product->m, product->accumulate);
        return;
    }
    bool tall = product->m > product->n;
    size_t height = tall ? FLIPPED_COUNT / product->n : product->m;
    size_t width = tall ? product->n : FLIPPED_COUNT / product->m;
    for (size_t top = 0; top < product->m; top += height)
        for (size_t left = 0; left < product->n; left += width) {
            size_t rows = size_min(height, product->m - top);
            size_t columns = size_min(width, product->n - left);
            Operand a = product->a, b = product->b;
            a.data = element_at(a.data, real, a.transposed ? top : top * a.stride);
            b.data = element_at(b.data, real, b.transposed ? left * b.stride : left);
            gemm(real, columns, rows, product->k, operand_transposed(b), operand_transposed(a),
                 flipped, rows, false);
            for (size_t i = 0; i < rows; i++) {
                double bias = product->row_bias ? real_get(product->row_bias, real, top + i) : 0;
                for (size_t j = 0, at = (top + i) * product->c_stride + left; j < columns;
                     j++, at++)
                    real_set(product->c, real, at,
                             real_get(flipped, real, j * rows + i) + bias +
                                 (product->accumulate ? real_get(product->c, real, at) : 0));
            }
        }
}

bool thin_product(const Product *product, const Tiles *tiles) {
    bool few_rows = is_thin(tiles, product->m), few_columns = is_thin(tiles, product->n);
    if (few_columns && !product->a.transposed && product->k > 1)
        multiply_by_dots(product, tiles);
    else if (few_rows != few_columns && (few_rows ? product->b : product->a).transposed)
        multiply_flipped(product);
    else
        return false;
    return true;
}
