/* Multiplies a slab, tile by tile. A tile of C stays in registers while each word of A's rows is
 * broadcast against a row of B's panel (Goto and van de Geijn, 2008).
 * The includer defines Real, Vector, LANES, multiply_add(sum, a word, a Vector) and A_IS_COPIED:
 * a copy has no gaps to skip, but the source of the next one is worth fetching. */
#include "core/sizes.h"
#include "kernel/gemm/tiles.h"
#include "kernel/prefetch.h"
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

INLINE const Real *source_row(const Move *move, size_t row) {
    return (const Real *)move->from + listed(move->from_rows, row) * move->from_stride;
}

/* The next line of a move's source to fetch, or NULL. Fetching many at once would stall. */
typedef struct {
    const Real *line, *row_end;
    size_t row;
} Lookahead;

INLINE Lookahead look_at_row(const Move *move, size_t row) {
    if (!move || row == move->rows)
        return (Lookahead){0};
    return (Lookahead){source_row(move, row), source_row(move, row) + move->columns, row};
}

INLINE void look_ahead(const Move *move, Lookahead *ahead) {
    __builtin_prefetch(ahead->line);
    ahead->line += PREFETCH_LINE / sizeof(Real);
    if (ahead->line >= ahead->row_end)
        *ahead = look_at_row(move, ahead->row + 1);
}

INLINE Vector load_first(const Real *from, size_t count) {
    return count >= LANES ? *(const Vector *)from
                          : (Vector)load_partial(from, count * sizeof(Real));
}

INLINE void store_first(Real *to, size_t count, Vector values) {
    if (count >= LANES)
        *(Vector *)to = values;
    else
        store_partial(to, count * sizeof(Real), (VectorF32)values);
}

INLINE Vector gated(Vector values, Vector gate) {
    __typeof__(gate <= 0) is_shut = gate <= 0;
    return (Vector)((__typeof__(is_shut))values & ~is_shut);
}

#define EACH_VECTOR_OF_THE_TILE \
    UNROLLED for (size_t i = 0; i < rows; i++) UNROLLED for (size_t v = 0; v < vectors; v++)

INLINE void store_tile(const Slab *slab, size_t rows, size_t vectors, size_t row, size_t column,
                       Tile sums) {
    size_t starts[TILE_ROWS], counts[TILE_VECTORS];
    EACH_VECTOR_OF_THE_TILE {
        starts[i] = listed(slab->c_rows, row + i) * slab->c_stride + column;
        counts[v] = v + 1 < vectors ? LANES : slab->n - column - v * LANES;
    }
    Real *c = slab->c;
    if (slab->accumulate)
        EACH_VECTOR_OF_THE_TILE {
            sums[i][v] += load_first(c + starts[i] + v * LANES, counts[v]);
        }
    const Real *gate = slab->gate;
    if (gate && gate == c)
        EACH_VECTOR_OF_THE_TILE {
            sums[i][v] = gated(sums[i][v], sums[i][v]);
        }
    else if (gate)
        EACH_VECTOR_OF_THE_TILE {
            sums[i][v] = gated(sums[i][v], load_first(gate + starts[i] + v * LANES, counts[v]));
        }
    EACH_VECTOR_OF_THE_TILE {
        store_first(c + starts[i] + v * LANES, counts[v], sums[i][v]);
    }
}

/* The rows of A that a strip of tiles shares. */
typedef struct {
    const Real *rows[TILE_ROWS];
    const uint32_t *words;
    size_t step;
} Strip;

INLINE void multiply_tile(const Slab *slab, const Strip *a, size_t rows, size_t vectors, size_t row,
                          size_t column, Lookahead *ahead) {
    const Real *bias = slab->row_bias;
    const Real *b = (const Real *)slab->b + column / PANEL * slab->b_panel_step + column % PANEL;
    Tile sums;
    UNROLLED for (size_t i = 0; i < rows; i++) {
        Real start = bias ? bias[row + i] : 0;
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            sums[i][v] = start - (Vector){0};
        }
    }
    for (size_t l = 0; l < slab->k; l++, b += slab->b_step) {
        if (A_IS_COPIED && ahead->line)
            look_ahead(slab->next, ahead);
        size_t word = (A_IS_COPIED ? l : listed(a->words, l)) * a->step;
        Vector panel_row[TILE_VECTORS];
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            panel_row[v] = *(const Vector *)(b + v * LANES);
        }
        UNROLLED for (size_t i = 0; i < rows; i++) {
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                sums[i][v] = multiply_add(sums[i][v], a->rows[i][word], panel_row[v]);
            }
        }
    }
    store_tile(slab, rows, vectors, row, column, sums);
}

INLINE void multiply_strip(const Slab *slab, size_t rows, size_t row, Lookahead *ahead) {
    Strip a = {.words = slab->a_words, .step = slab->a_step};
    UNROLLED for (size_t i = 0; i < rows; i++) {
        a.rows[i] = (const Real *)slab->a + listed(slab->a_rows, row + i) * slab->a_row_step;
    }
    size_t column =
        slab->top + row > slab->full_rows ? (slab->top + row - slab->full_rows) / LANES * LANES : 0;
    while (column < slab->n) {
        size_t vectors = divide_up(size_min(PANEL - column % PANEL, slab->n - column), LANES);
        if (vectors == TILE_VECTORS)
            multiply_tile(slab, &a, rows, TILE_VECTORS, row, column, ahead);
        else if (vectors == 1)
            multiply_tile(slab, &a, rows, 1, row, column, ahead);
#if VECTOR_BYTES == 64
        else if (vectors == 2)
            multiply_tile(slab, &a, rows, 2, row, column, ahead);
        else
            multiply_tile(slab, &a, rows, 3, row, column, ahead);
#endif
        column += vectors * LANES;
    }
}

static void multiply(const Slab *given) {
    const Slab slab = *given; /* which stores to C cannot touch */
    Lookahead ahead = look_at_row(slab.next, 0);
    size_t row = 0;
    for (; slab.m - row >= TILE_ROWS; row += TILE_ROWS)
        multiply_strip(&slab, TILE_ROWS, row, &ahead);
    if (slab.m - row >= 4) {
        multiply_strip(&slab, 4, row, &ahead);
        row += 4;
    }
    if (slab.m - row >= 2) {
        multiply_strip(&slab, 2, row, &ahead);
        row += 2;
    }
    if (row < slab.m)
        multiply_strip(&slab, 1, row, &ahead);
}
