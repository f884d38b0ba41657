/* Cuts a product into slabs whose part of B stays in the second cache, copied into panels where
 * that pays. A is read where it lies, unless it must be rounded. The cuts depend on the sizes
 * alone, so the same operands always give the same bits. */
#include "kernel/gemm/blocked.h"

#include "core/sizes.h"
#include "kernel/gemm/xsmm.h"

enum {
    PANELS_BYTES = 512 << 10, /* half of that with AVX2, whose processors have less cache */
    DEEP_BYTES = 4096,        /* along k: the fewer slabs, the fewer trips over C */
    SHALLOW_BYTES = 1024,     /* where each trip over A is costly: it is transposed or rounded */
    NEAR_BYTES = 64 << 10,    /* a B within this span is read in place */
    FEW_ROWS = 12,            /* and so is a B that only this many rows of A will meet */
    ROUNDED_ROWS = 48,        /* of A at a time, in bfloat16 */
    FLIPPED_COUNT = 1024
};

/* Rows [first_row, first_row + rows) by the like columns of an operand, as it is multiplied. */
typedef struct {
    size_t first_row, rows, first_column, columns;
} Window;

static const Tiles *tiles_for(const Product *product) {
    return product->real == ELEMENT_F32 ? tiles_f32() : tiles_f64();
}

static Move move_from(Element real, Operand operand, Window window, void *to, size_t to_stride) {
    if (operand.transposed)
        window = (Window){window.first_column, window.columns, window.first_row, window.rows};
    size_t first = window.first_row * operand.stride + window.first_column;
    return (Move){
        window.rows, window.columns, element_at(operand.data, real, first), operand.stride,
        to,          to_stride};
}

/* The slab for a window of B, but for B itself. */
static Slab slab_for(const Product *product, Window window) {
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

static void pack_panel(const Product *product, const Tiles *tiles, Window window, void *panel,
                       void *scratch) {
    Move move = move_from(product->real, product->b, window, panel, tiles->panel);
    if (!product->bf16) {
        (product->b.transposed ? tiles->transpose : tiles->copy)(&move);
    } else if (!product->b.transposed) {
        tiles_bf16()->pair_rows(&move);
    } else {
        size_t pairs = divide_up(window.rows, 2), stride = round_up(pairs, tiles->lanes);
        move.to = scratch;
        move.to_stride = stride;
        tiles_bf16()->pair_columns(&move);
        tiles->transpose(&(Move){window.columns, pairs, scratch, stride, panel, tiles->panel});
    }
}

static void multiply_rounded(const Product *product, Window window, Slab slab, void *rounded) {
    const Bf16Tiles *tiles = tiles_bf16();
    bool transposed = product->a.transposed;
    size_t stride = transposed ? ROUNDED_ROWS : round_up(slab.k, tiles_f32()->lanes);
    slab.a = rounded;
    slab.a_row_step = transposed ? 1 : stride;
    slab.a_step = transposed ? stride : 1;
    for (size_t row = 0; row < product->m; row += ROUNDED_ROWS) {
        Slab part = slab;
        part.m = size_min(ROUNDED_ROWS, product->m - row);
        part.c = (float *)slab.c + row * slab.c_stride;
        part.row_bias = slab.row_bias ? (const float *)slab.row_bias + row : NULL;
        Window of_a = {row, part.m, window.first_row, window.rows};
        Move move = move_from(ELEMENT_F32, product->a, of_a, rounded, stride);
        (transposed ? tiles->pair_rows : tiles->pair_columns)(&move);
        tiles->multiply(&part);
    }
}

static void multiply_slab(const Product *product, const Tiles *tiles, const Slab *slab) {
    if (!xsmm_multiply(product->real, slab, tiles->panel))
        tiles->multiply(slab);
}

static void multiply_window(const Product *product, const Tiles *tiles, Window window, bool upper,
                            bool in_place) {
    _Alignas(64) char panels[PANELS_BYTES], scratch[64 * SHALLOW_BYTES];
    Slab slab = slab_for(product, window);
    if (upper) {
        slab.full_rows = window.first_column;
        slab.m = window.first_column + window.columns;
    }
    if (in_place) {
        slab.b = move_from(product->real, product->b, window, NULL, 0).from;
        slab.b_step = product->b.stride;
        slab.b_panel_step = tiles->panel;
        multiply_slab(product, tiles, &slab);
        return;
    }
    slab.k = product->bf16 ? divide_up(window.rows, 2) : window.rows;
    slab.b = panels;
    slab.b_step = tiles->panel;
    slab.b_panel_step = slab.k * tiles->panel;
    for (size_t done = 0; done < window.columns; done += tiles->panel) {
        Window part = {window.first_row, window.rows, window.first_column + done,
                       size_min(tiles->panel, window.columns - done)};
        pack_panel(product, tiles, part, element_at(panels, product->real, done * slab.k), scratch);
    }
    if (product->bf16)
        multiply_rounded(product, window, slab, scratch);
    else
        multiply_slab(product, tiles, &slab);
}

/* The size of the fewest even pieces of `total`, in whole units, that are at most `most`. */
static size_t even_piece(size_t total, size_t most, size_t unit) {
    most -= most % unit;
    if (total <= most)
        return total;
    return round_up(divide_up(total, divide_up(total, most)), unit);
}

/* The largest window of B. */
static Window slab_size(const Product *product, const Tiles *tiles) {
    size_t per_word = product->bf16 ? 2 : 1, room = PANELS_BYTES / 64 * tiles->lanes;
    bool shallow = product->bf16 || product->a.transposed;
    if (product->a.transposed && !product->bf16) /* its scattered lines crowd the cache */
        room /= 2;
    size_t words = (shallow ? SHALLOW_BYTES : DEEP_BYTES) / element_size(product->real);
    size_t depth = even_piece(product->k, words * per_word, tiles->lanes * per_word);
    size_t width = even_piece(product->n, room / divide_up(depth, per_word), tiles->panel);
    return (Window){.rows = depth, .columns = width};
}

static void multiply_broad(const Product *product, const Tiles *tiles, bool upper) {
    Window most = slab_size(product, tiles);
    size_t size = element_size(product->real), n = product->n, k = product->k;
    size_t depth = most.rows, width = most.columns;
    bool in_place = !product->bf16 && !product->b.transposed &&
                    (product->m <= FEW_ROWS || k * product->b.stride * size <= NEAR_BYTES);
    for (size_t column = 0, columns = 0; column < n; column += columns) {
        columns = size_min(width, n - column);
        bool whole_vectors = in_place && columns >= tiles->lanes;
        if (whole_vectors)
            columns -= columns % tiles->lanes;
        for (size_t row = 0; row < k; row += depth)
            multiply_window(product, tiles,
                            (Window){row, size_min(depth, k - row), column, columns}, upper,
                            whole_vectors);
    }
}

/* Few columns of C would leave most lanes empty, so they become dot products. */
static void multiply_thin(const Product *product, const Tiles *tiles) {
    enum { DEPTH = 1024, MOST_COLUMNS = 4 };
    _Alignas(64) double columns[MOST_COLUMNS * DEPTH];
    bool in_place = product->b.transposed;
    size_t depth = in_place ? product->k : DEPTH;
    for (size_t row = 0; row < product->k; row += depth) {
        Window window = {row, size_min(depth, product->k - row), 0, product->n};
        Move move = move_from(product->real, product->b, window, columns, DEPTH);
        if (!in_place)
            tiles->transpose(&move);
        Slab slab = slab_for(product, window);
        slab.b = in_place ? move.from : columns;
        slab.b_step = in_place ? move.from_stride : DEPTH;
        tiles->multiply_thin(&slab);
    }
}

/* Finds C^T = B^T A^T in pieces, for a thin product whose large operand lies the wrong way. */
static void multiply_flipped(const Product *product) {
    _Alignas(64) double flipped[FLIPPED_COUNT];
    Element real = product->real;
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

void blocked_product(const Product *given, bool upper) {
    Product product = *given;
    const Tiles *tiles = tiles_for(given);
    size_t m = product.m, n = product.n, thin = tiles->lanes / 4;
    /* One row or column with no gaps can be read either way. */
    if (product.b.stride == 1 && (product.b.transposed ? product.k : n) == 1)
        product.b = (Operand){product.b.data, product.k * n, n == 1 && product.k > 1};
    if (product.a.stride == 1 && product.a.transposed && m == 1)
        product.a = (Operand){product.a.data, product.k, false};
    product.bf16 = product.bf16 && size_min(m, n) > thin;
    if (n <= thin && !product.a.transposed && product.k > 1 && (n <= m || !product.b.transposed))
        multiply_thin(&product, tiles);
    else if (n <= thin ? m > thin && product.a.transposed : m <= thin && product.b.transposed)
        multiply_flipped(&product);
    else
        multiply_broad(&product, tiles, upper);
}
