/* Cuts a product into slabs whose part of B stays in the second cache, copied into panels where
 * that pays. A is read where it lies, unless it must be rounded. The cuts along k depend on the
 * product alone, so the same operands always give the same bits. See Goto and van de Geijn, Anatomy
 * of High-Performance Matrix Multiplication, 2008. */
#include "kernel/gemm/blocked.h"

#include "core/sizes.h"
#include "kernel/gemm/hints.h"
#include "kernel/gemm/rounded.h"
#include "kernel/gemm/window.h"
#include "os/cache.h"

enum {
    PANELS_BYTES = 512 << 10, /* the most, on the stack; the least is half of that */
    DEEP_BYTES = 4096,        /* along k: the fewer slabs, the fewer trips over C */
    SHALLOW_BYTES = 1024,     /* where each trip over A is costly: it is transposed */
    NEAR_BYTES = 64 << 10,    /* a B within this span is read in place */
    FEW_ROWS = 12             /* and so is a B that only this many rows of A will meet */
};
enum { TURNED_FROM_PANELS = 4, TURNED_FROM_DEPTH = 32 };
/* The most live rows in a band, and the most of any kind. */
enum { BAND_ROWS = 48, BAND_SPAN = 96 };

static void pack_panel(const Product *product, const Tiles *tiles, Window window, void *panel) {
    Move move = move_to(move_from_b(product, window), panel, tiles->panel);
    if (product->bf16)
        rounded_pack(&move, product->b.transposed);
    else
        (product->b.transposed ? tiles->transpose : tiles->copy)(&move);
}

/* Each word of a transposed A lies on a line of its own, and such lines evict one another. So where
 * enough tiles share a row, A is turned, a band at a time. Idle rows in a band are turned too. */
static void multiply_slab(const Product *product, const Tiles *tiles, const Slab *slab) {
    if (!product->a.transposed || slab->n < TURNED_FROM_PANELS * tiles->panel ||
        slab->k < TURNED_FROM_DEPTH) {
        tiles->multiply(slab);
        return;
    }
    enum { STRIDE_BYTES = SHALLOW_BYTES + 64 }; /* no power of two */
    _Alignas(64) char turned[BAND_SPAN * STRIDE_BYTES];
    uint32_t live_rows[BAND_ROWS];
    size_t stride = STRIDE_BYTES / element_size(product->real);
    for (size_t row = 0, count = 0; row < slab->m; row += count) {
        size_t first = listed(slab->a_rows, row);
        count = size_min(BAND_ROWS, slab->m - row);
        while (listed(slab->a_rows, row + count - 1) >= first + BAND_SPAN)
            count--;
        for (size_t i = 0; i < count; i++)
            live_rows[i] = (uint32_t)(listed(slab->a_rows, row + i) - first);
        size_t span = listed(slab->a_rows, row + count - 1) + 1 - first;
        tiles->transpose(&(Move){slab->k, span, element_at(slab->a, product->real, first),
                                 slab->a_step, turned, stride, slab->a_words});
        Slab band = slab_rows(product->real, *slab, row, count);
        band.a = turned;
        band.a_row_step = stride;
        band.a_step = 1;
        band.a_rows = live_rows;
        band.a_words = NULL;
        tiles->multiply(&band);
    }
}

static void multiply_in_place(const Product *product, const Tiles *tiles, Window window,
                              Slab *slab) {
    slab->b = move_from_b(product, window).from;
    slab->b_step = product->b.stride;
    slab->b_panel_step = tiles->panel;
    multiply_slab(product, tiles, slab);
}

/* The panels take at most PANELS_BYTES of stack. */
static void multiply_packed(const Product *product, const Tiles *tiles, Window window, Slab *slab) {
    slab->k = product->bf16 ? divide_up(window.rows, 2) : window.rows;
    size_t bytes = slab->k * round_up(slab->n, tiles->panel) * element_size(product->real);
    _Alignas(64) char panels[bytes];
    slab->b = panels;
    slab->b_step = tiles->panel;
    slab->b_panel_step = slab->k * tiles->panel;
    for (size_t done = 0; done < window.columns; done += tiles->panel) {
        Window part = {window.first_row, window.rows, window.first_column + done,
                       size_min(tiles->panel, window.columns - done)};
        pack_panel(product, tiles, part, element_at(panels, product->real, done * slab->k));
    }
    if (product->bf16)
        rounded_multiply(product, window, *slab);
    else
        multiply_slab(product, tiles, slab);
    slab->b = NULL;
}

/* The size of the fewest even pieces of `total`, in whole units, that are at most `most`. */
static size_t even_piece(size_t total, size_t most, size_t unit) {
    most -= most % unit;
    if (total <= most)
        return total;
    return round_up(divide_up(total, divide_up(total, most)), unit);
}

/* The largest window of B: its panels fill half of the second cache. */
static Window slab_size(const Product *product, const Tiles *tiles) {
    size_t per_word = product->bf16 ? 2 : 1,
           room = size_clamp(cache_bytes(2) / 2, PANELS_BYTES / 2, PANELS_BYTES) /
                  element_size(product->real);
    size_t bytes = product->a.transposed ? SHALLOW_BYTES : DEEP_BYTES;
    size_t words = product->bf16 ? ROUNDED_DEPTH : bytes / element_size(product->real);
    size_t depth = even_piece(product->k, words * per_word, tiles->lanes * per_word);
    size_t width = even_piece(product->n, room / divide_up(depth, per_word), tiles->panel);
    return (Window){.rows = depth, .columns = width};
}

static void multiply_broad(const Product *product, const Tiles *tiles, bool upper) {
    Window most = slab_size(product, tiles);
    size_t size = element_size(product->real), n = product->n, k = product->k;
    size_t depth = most.rows, width = most.columns;
    bool in_place = !product->bf16 && !product->live_b.index && !product->b.transposed &&
                    (product->m <= FEW_ROWS || k * product->b.stride * size <= NEAR_BYTES);
    for (size_t column = 0, columns = 0; column < n; column += columns) {
        columns = size_min(width, n - column);
        bool whole_vectors = in_place && columns >= tiles->lanes;
        if (whole_vectors)
            columns -= columns % tiles->lanes;
        for (size_t row = 0; row < k; row += depth) {
            Window window = {row, size_min(depth, k - row), column, columns};
            Slab slab;
            slab_for(product, window, &slab);
            if (upper) {
                slab.full_rows = column;
                slab.m = column + columns;
            }
            (whole_vectors ? multiply_in_place : multiply_packed)(product, tiles, window, &slab);
        }
    }
}

/* So few rows or columns that a tile would leave most of its lanes empty. */
static bool is_thin(const Tiles *tiles, size_t size) {
    return size <= tiles->lanes / 4;
}

static void multiply_by_dots(const Product *product, const Tiles *tiles) {
    enum { DEPTH = 1024, MOST_COLUMNS = 4 }; /* as many as is_thin allows, in 32 KiB */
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
    enum { FLIPPED_COUNT = 1024 }; /* they stay in the first cache */
    _Alignas(64) double flipped[FLIPPED_COUNT];
    Element real = product->real;
    if (product->n == 1 && product->c_stride == 1 && !product->row_bias) { /* C^T is C */
        blocked_product(&(Product){real, 1, product->m, product->k, operand_transposed(product->b),
                                   operand_transposed(product->a), product->c, product->m,
                                   .accumulate = product->accumulate},
                        false);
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
            blocked_product(&(Product){real, columns, rows, product->k, operand_transposed(b),
                                       operand_transposed(a), flipped, .c_stride = rows},
                            false);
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

/* False, with nothing done, where the tiles serve as well. */
static bool thin_product(const Product *product, const Tiles *tiles) {
    bool few_rows = is_thin(tiles, product->m), few_columns = is_thin(tiles, product->n);
    if (few_columns && !product->a.transposed && product->k > 1)
        multiply_by_dots(product, tiles);
    else if (few_rows != few_columns && (few_rows ? product->b : product->a).transposed)
        multiply_flipped(product);
    else
        return false;
    return true;
}

/* As a layer's gradient from one row is. A tile would spend its time on starting and ending. */
static bool outer_product(Product *product, const Tiles *tiles) {
    if (product->k > 1 || product->b.transposed || product->row_bias || product->bf16 ||
        product->live_b.index || product->live_c.index)
        return false;
    product->gate = NULL;
    Slab slab;
    slab_for(product, (Window){0, 1, 0, product->n}, &slab);
    slab.b = product->b.data;
    tiles->multiply_outer(&slab);
    return true;
}

/* One row or column with no gaps can be read either way, so take the way that fills vectors. */
static void orient_vectors(Product *product) {
    Operand *a = &product->a, *b = &product->b;
    if (b->stride == 1 && (b->transposed ? product->k : product->n) == 1) {
        b->stride = product->k * product->n;
        b->transposed = product->n == 1 && product->k > 1;
    }
    if (a->stride == 1 && (a->transposed ? product->m : product->k) == 1) {
        a->stride = product->m * product->k;
        a->transposed = product->k == 1 && product->m > 1;
    }
}

void blocked_product(Product *product, bool upper) {
    const Tiles *tiles = product->real == ELEMENT_F32 ? tiles_f32() : tiles_f64();
    orient_vectors(product);
    if (is_thin(tiles, size_min(product->m, product->n))) {
        product->bf16 = false;
        product->gate = NULL;
        product->live_b.index = product->live_c.index = NULL;
        if (thin_product(product, tiles))
            return;
    }
    hints_take(product);
    if (!outer_product(product, tiles))
        multiply_broad(product, tiles, upper);
}
