/* The Tiles of one real type. The includer defines Real, Vector, LANES, zip and TABLE. */
#include "kernel/simd/zip.h"

static inline Vector multiply_add(Vector sum, Real a, Vector b) {
    return sum + a * b;
}

enum { A_IS_COPIED = 0 };
#include "kernel/simd/tile.inc"

static void copy(const Move *given) {
    const Move move = *given;
    for (size_t i = 0; i < move.rows; i++) {
        const Real *from = source_row(&move, i);
        Real *to = (Real *)move.to + i * move.to_stride;
        for (size_t j = 0; j < move.columns; j += LANES)
            *(Vector *)(to + j) = load_first(from + j, move.columns - j);
    }
}

/* Zipping the first half of the rows with the second, log2(LANES) times, transposes a square. */
INLINE void transpose_square(const Move *move, size_t row, size_t column, size_t rows,
                             size_t columns) {
    Real *to = (Real *)move->to + column * move->to_stride + row;
    Vector square[LANES], zipped[LANES];
    UNROLLED for (size_t i = 0; i < LANES; i++) {
        square[i] =
            i < rows ? load_first(source_row(move, row + i) + column, columns) : (Vector){0};
    }
    UNROLLED for (size_t span = 1; span < LANES; span *= 2) {
        UNROLLED for (size_t i = 0; i < LANES / 2; i++) {
            zip(square[i], square[i + LANES / 2], zipped + 2 * i);
        }
        UNROLLED for (size_t i = 0; i < LANES; i++) {
            square[i] = zipped[i];
        }
    }
    UNROLLED for (size_t j = 0; j < LANES; j++) {
        if (j < columns)
            *(Vector *)(to + j * move->to_stride) = square[j];
    }
}

static void transpose(const Move *given) {
    const Move move = *given;
    for (size_t i = 0; i < move.rows; i += LANES)
        for (size_t j = 0; j < move.columns; j += LANES)
            if (move.rows - i >= LANES && move.columns - j >= LANES)
                transpose_square(&move, i, j, LANES, LANES);
            else
                transpose_square(&move, i, j, move.rows - i, move.columns - j);
}

/* Lane i of the result is the sum of the lanes of vectors[i]. */
INLINE Vector lane_sums(Vector vectors[LANES]) {
    UNROLLED for (size_t count = LANES / 2; count > 0; count /= 2) {
        UNROLLED for (size_t i = 0; i < count; i++) {
            Vector halves[2];
            zip(vectors[i], vectors[i + count], halves);
            vectors[i] = halves[0] + halves[1];
        }
    }
    return vectors[0];
}

INLINE void add_dots(Vector *sums, const Real *a, size_t step, size_t rows, const Real *b,
                     size_t count) {
    Vector column = load_first(b, count);
    UNROLLED for (size_t i = 0; i < LANES; i++) {
        if (i < rows)
            sums[i] += column * load_first(a + i * step, count);
    }
}

/* The dot products of one column of B with up to LANES rows of A. */
INLINE Vector dot_rows(const Slab *slab, const Real *a, size_t rows, const Real *b) {
    Vector sums[LANES];
    UNROLLED for (size_t i = 0; i < LANES; i++) {
        sums[i] = (Vector){0};
    }
    size_t step = slab->a_row_step, left = slab->k;
    for (; left >= LANES; left -= LANES, a += LANES, b += LANES)
        add_dots(sums, a, step, rows, b, LANES);
    if (left)
        add_dots(sums, a, step, rows, b, left);
    return lane_sums(sums);
}

INLINE void store_column(const Slab *slab, size_t rows, Vector dots, Real *c) {
    if (slab->c_stride == 1 && rows == LANES) {
        if (slab->accumulate)
            dots += *(Vector *)c;
        *(Vector *)c = dots;
        return;
    }
    for (size_t i = 0; i < rows; i++, c += slab->c_stride)
        *c = slab->accumulate ? *c + dots[i] : dots[i];
}

static void multiply_thin(const Slab *given) {
    const Slab slab = *given;
    for (size_t row = 0; row < slab.m; row += LANES) {
        size_t rows = size_min(LANES, slab.m - row);
        const Real *a = (const Real *)slab.a + row * slab.a_row_step;
        for (size_t j = 0; j < slab.n; j++) {
            const Real *b = (const Real *)slab.b + j * slab.b_step;
            Real *c = (Real *)slab.c + row * slab.c_stride + j;
            Vector dots =
                rows == LANES ? dot_rows(&slab, a, LANES, b) : dot_rows(&slab, a, rows, b);
            if (slab.row_bias)
                dots += load_first((const Real *)slab.row_bias + row, rows);
            store_column(&slab, rows, dots, c);
        }
    }
}

static void multiply_outer(const Slab *given) {
    const Slab slab = *given;
    const Real *b = slab.b;
    for (size_t row = 0; row < slab.m; row++) {
        Real a = ((const Real *)slab.a)[row * slab.a_row_step];
        Real *c = (Real *)slab.c + row * slab.c_stride;
        for (size_t j = 0; j < slab.n; j += LANES) {
            Vector sum = slab.accumulate ? load_first(c + j, slab.n - j) : (Vector){0};
            store_first(c + j, slab.n - j, multiply_add(sum, a, load_first(b + j, slab.n - j)));
        }
    }
}

const Tiles TABLE = {LANES, PANEL, multiply, multiply_thin, multiply_outer, copy, transpose};
