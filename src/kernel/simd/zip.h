/* Interleaves the lanes of two vectors: their first halves into out[0], the rest into out[1]. */
#ifndef SCREE_KERNEL_SIMD_ZIP_H
#define SCREE_KERNEL_SIMD_ZIP_H

#include "kernel/simd/lanes.h"

#if VECTOR_BYTES == 64
#include <immintrin.h>

static inline void zip_f32(VectorF32 a, VectorF32 b, VectorF32 *out) {
    __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    out[0] = _mm512_permutex2var_ps(a, low, b);
    out[1] = _mm512_permutex2var_ps(a, _mm512_add_epi32(low, _mm512_set1_epi32(8)), b);
}

static inline void zip_f64(VectorF64 a, VectorF64 b, VectorF64 *out) {
    out[0] = _mm512_permutex2var_pd(a, _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11), b);
    out[1] = _mm512_permutex2var_pd(a, _mm512_setr_epi64(4, 12, 5, 13, 6, 14, 7, 15), b);
}

#elif VECTOR_BYTES == 32
#include <immintrin.h>

static inline void zip_f32(VectorF32 a, VectorF32 b, VectorF32 *out) {
    __m256 low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);
    out[0] = _mm256_permute2f128_ps(low, high, 0x20);
    out[1] = _mm256_permute2f128_ps(low, high, 0x31);
}

static inline void zip_f64(VectorF64 a, VectorF64 b, VectorF64 *out) {
    __m256d low = _mm256_unpacklo_pd(a, b), high = _mm256_unpackhi_pd(a, b);
    out[0] = _mm256_permute2f128_pd(low, high, 0x20);
    out[1] = _mm256_permute2f128_pd(low, high, 0x31);
}

#else

static inline void zip_f32(VectorF32 a, VectorF32 b, VectorF32 *out) {
    out[0] = (VectorF32){a[0], b[0], a[1], b[1]};
    out[1] = (VectorF32){a[2], b[2], a[3], b[3]};
}

static inline void zip_f64(VectorF64 a, VectorF64 b, VectorF64 *out) {
    out[0] = (VectorF64){a[0], b[0]};
    out[1] = (VectorF64){a[1], b[1]};
}

#endif
#endif
