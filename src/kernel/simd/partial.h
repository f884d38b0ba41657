/* Vectors at the end of an array. They touch only the first `bytes` (a multiple of 4, and at most
 * a vector), and a load gives zeros for the rest. Cast to and from VectorF64 as needed. */
#ifndef SCREE_KERNEL_SIMD_PARTIAL_H
#define SCREE_KERNEL_SIMD_PARTIAL_H

#include "kernel/simd/lanes.h"

#include <string.h>

#if VECTOR_BYTES == 64
#include <immintrin.h>

static inline __mmask16 first_words(size_t bytes) {
    return (__mmask16)((1U << (bytes / 4)) - 1);
}

static inline VectorF32 load_partial(const void *from, size_t bytes) {
    return _mm512_maskz_loadu_ps(first_words(bytes), from);
}

static inline void store_partial(void *to, size_t bytes, VectorF32 vector) {
    _mm512_mask_storeu_ps(to, first_words(bytes), vector);
}

#elif VECTOR_BYTES == 32
#include <immintrin.h>

static inline __m256i first_words(size_t bytes) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)bytes),
                              _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
}

static inline VectorF32 load_partial(const void *from, size_t bytes) {
    return _mm256_maskload_ps(from, first_words(bytes));
}

static inline void store_partial(void *to, size_t bytes, VectorF32 vector) {
    _mm256_maskstore_ps(to, first_words(bytes), vector);
}

#else

static inline VectorF32 load_partial(const void *from, size_t bytes) {
    VectorF32 vector = {0};
    memcpy(&vector, from, bytes);
    return vector;
}

static inline void store_partial(void *to, size_t bytes, VectorF32 vector) {
    memcpy(to, &vector, bytes);
}

#endif
#endif
