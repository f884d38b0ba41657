/* Products of bfloat16 with float sums. One instruction multiplies and adds two neighbours along
 * k, so a pair takes the place of a float in the same tiles. */
#include "kernel/gemm/tiles.h"
#include "kernel/simd/partial.h"

#if VECTOR_BYTES == 64 && defined(__AVX512BF16__)

typedef float Real;
typedef VectorF32 Vector;
enum { LANES = F32_LANES, A_IS_COPIED = 1 };

/* With the intrinsic, GCC 12 copies every sum in every step and runs out of registers. */
static inline Vector multiply_add(Vector sum, Real pair, Vector pairs) {
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(pairs), "v"(pair - (Vector){0}));
    return sum;
}

#include "kernel/simd/tile.inc"

/* Zeros past the end of the row. */
static inline Vector load_at(const float *row, size_t column, size_t columns) {
    return column < columns ? load_first(row + column, columns - column) : (Vector){0};
}

static void pair_columns(const Move *given) {
    const Move move = *given;
    for (size_t i = 0; i < move.rows; i++) {
        const float *from = source_row(&move, i);
        float *to = (float *)move.to + i * move.to_stride;
        for (size_t j = 0; j < move.columns; j += 2 * (size_t)LANES)
            *(Vector *)(to + j / 2) = (Vector)_mm512_cvtne2ps_pbh(
                load_at(from, j + LANES, move.columns), load_at(from, j, move.columns));
    }
}

static void pair_rows(const Move *given) {
    const Move move = *given;
    const __m512i lane = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __m512i interleaved = _mm512_or_si512(
        lane, _mm512_slli_epi32(_mm512_add_epi32(lane, _mm512_set1_epi32(LANES)), 16));
    for (size_t i = 0; i < move.rows; i += 2) {
        const float *from = source_row(&move, i);
        bool has_next = i + 1 < move.rows;
        const float *next = source_row(&move, i + has_next);
        float *to = (float *)move.to + i / 2 * move.to_stride;
        for (size_t j = 0; j < move.columns; j += LANES) {
            Vector second = has_next ? load_at(next, j, move.columns) : (Vector){0};
            __m512bh both = _mm512_cvtne2ps_pbh(second, load_at(from, j, move.columns));
            *(Vector *)(to + j) = (Vector)_mm512_permutexvar_epi16(interleaved, (__m512i)both);
        }
    }
}

const Bf16Tiles SIMD_TABLE(tiles_bf16) = {multiply, pair_columns, pair_rows};

#else

const Bf16Tiles SIMD_TABLE(tiles_bf16) = {0};

#endif
