/* Multiplies a slab, tile by tile. A tile of C stays in registers while each word of A's rows is
 * broadcast against a row of B's panel (Goto and van de Geijn, 2008).
 * The includer defines Real, Vector, LANES and multiply_add(sum, a word, a Vector). */
#include "core/sizes.h"
#include "kernel/gemm/tiles.h"
#include "kernel/simd/partial.h"

enum { TILE_ROWS = 6, TILE_VECTORS = VECTOR_BYTES == 64 ? 4 : 2, PANEL = TILE_VECTORS * LANES };

/* A tile's shape is constant wherever these are inlined, so their short loops disappear. */
#define INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

typedef Vector Tile[TILE_ROWS][TILE_VECTORS];

INLINE void store_tile(const Slab *slab, size_t rows, size_t vectors, size_t row, size_t column,
                       Tile sums) {
    size_t stride = slab->c_stride, width = slab->n - column;
    size_t last_bytes = (width - (vectors - 1) * LANES) * sizeof(Real);
    bool accumulate = slab->accumulate, ragged = width < vectors * LANES;
    Real *c = (Real *)slab->c + row * stride + column;
    UNROLLED for (size_t i = 0; i < rows; i++, c += stride) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            Vector *to = (Vector *)(c + v * LANES), sum = sums[i][v];
            if (v + 1 == vectors && ragged) {
                if (accumulate)
                    sum += (Vector)load_partial(to, last_bytes);
                store_partial(to, last_bytes, (VectorF32)sum);
            } else if (accumulate) {
                *to += sum;
            } else {
                *to = sum;
            }
        }
    }
}

INLINE void multiply_tile(const Slab *slab, size_t rows, size_t vectors, size_t row,
                          size_t column) {
    size_t row_step = slab->a_row_step, a_step = slab->a_step, b_step = slab->b_step;
    const Real *a = (const Real *)slab->a + row * row_step, *bias = slab->row_bias;
    const Real *b = (const Real *)slab->b + column / PANEL * slab->b_panel_step + column % PANEL;
    Tile sums;
    UNROLLED for (size_t i = 0; i < rows; i++) {
        Real start = bias ? bias[row + i] : 0;
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[i][v] = start - (Vector){0};
        }
    }
    for (size_t left = slab->k; left; left--, a += a_step, b += b_step) {
        Vector panel_row[TILE_VECTORS];
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            panel_row[v] = *(const Vector *)(b + v * LANES);
        }
        UNROLLED for (size_t i = 0; i < rows; i++) {
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[i][v] = multiply_add(sums[i][v], a[i * row_step], panel_row[v]);
            }
        }
    }
    store_tile(slab, rows, vectors, row, column, sums);
}

INLINE void multiply_strip(const Slab *slab, size_t rows, size_t row) {
    size_t column = row > slab->full_rows ? (row - slab->full_rows) / LANES * LANES : 0;
    while (column < slab->n) {
        size_t vectors = divide_up(size_min(PANEL - column % PANEL, slab->n - column), LANES);
        if (vectors == TILE_VECTORS)
            multiply_tile(slab, rows, TILE_VECTORS, row, column);
        else if (vectors == 1)
            multiply_tile(slab, rows, 1, row, column);
#if VECTOR_BYTES == 64
        else if (vectors == 2)
            multiply_tile(slab, rows, 2, row, column);
        else
            multiply_tile(slab, rows, 3, row, column);
#endif
        column += vectors * LANES;
    }
}

static void multiply(const Slab *given) {
    const Slab slab = *given; /* which stores to C cannot touch */
    size_t row = 0;
    for (; slab.m - row >= TILE_ROWS; row += TILE_ROWS)
        multiply_strip(&slab, TILE_ROWS, row);
    if (slab.m - row >= 4) {
        multiply_strip(&slab, 4, row);
        row += 4;
    }
    if (slab.m - row >= 2) {
        multiply_strip(&slab, 2, row);
        row += 2;
    }
    if (row < slab.m)
        multiply_strip(&slab, 1, row);
}
