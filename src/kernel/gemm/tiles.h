/* The inner loops of a matrix product, for one type on one kind of processor.
 * Sizes count words: a float, a double, or two bfloat16 that are neighbours along k. */
#ifndef SCREE_KERNEL_GEMM_TILES_H
#define SCREE_KERNEL_GEMM_TILES_H

#include "kernel/simd.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A list of indices, where NULL stands for 0, 1, 2 and so on. */
static inline size_t listed(const uint32_t *list, size_t position) {
    return list ? list[position] : position;
}

/* A stored matrix, and where a rearranged copy of it goes. */
typedef struct {
    size_t rows, columns;
    const void *from;
    size_t from_stride;
    void *to;
    size_t to_stride;
    const uint32_t *from_rows; /* unless NULL, which rows to take */
} Move;

/* A product that fits the caches. Word (i, l) of A is a[i * a_row_step + l * a_step]. B is cut
 * into panels of columns, each readable up to a whole vector: row l of panel p starts at
 * b[p * b_panel_step + l * b_step]. */
typedef struct {
    size_t m, n, k;
    const void *a, *b;
    size_t a_row_step, a_step, b_panel_step, b_step;
    void *c;
    size_t c_stride;
    bool accumulate;
    const void *row_bias, *gate; /* as in a Product */
    size_t top, full_rows;       /* row i needs only the columns from top + i - full_rows on */
    /* Unless NULL, these list the rows of A and of C, and the words along k of A, to use. */
    const uint32_t *a_rows, *c_rows, *a_words;
    const Move *next; /* unless NULL, its source is fetched into the cache meanwhile */
} Slab;

typedef struct {
    size_t lanes, panel; /* words in a vector, and in a panel's row */
    void (*multiply)(const Slab *slab);
    /* For few columns, each of which B holds as a row, b_step apart. A's a_step is 1. */
    void (*multiply_thin)(const Slab *slab);
    /* For a k of 1, a B without gaps, and no bias, gate or lists. */
    void (*multiply_outer)(const Slab *slab);
    /* Both pad each row of the copy with zeros to a whole vector. */
    void (*copy)(const Move *move);
    void (*transpose)(const Move *move);
} Tiles;

/* Rounding of floats, into words. The sizes of a Move count floats, but its to_stride words. */
typedef struct {
    void (*multiply)(const Slab *slab); /* NULL where the level has no such instruction */
    void (*pair_columns)(const Move *move);
    void (*pair_rows)(const Move *move);
} Bf16Tiles;

SIMD_DECLARE(Tiles, tiles_f32)
SIMD_DECLARE(Tiles, tiles_f64)
SIMD_DECLARE(Bf16Tiles, tiles_bf16)

#endif
