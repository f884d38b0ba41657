/* The vectors of the level that this file is being compiled for. See kernel/simd.h. */
#ifndef SCREE_KERNEL_SIMD_LANES_H
#define SCREE_KERNEL_SIMD_LANES_H

#if defined(SIMD_BUILD_avx512)
#define SIMD_TABLE(name) name##_avx512
#define VECTOR_BYTES 64
#elif defined(SIMD_BUILD_avx2)
#define SIMD_TABLE(name) name##_avx2
#define VECTOR_BYTES 32
#else
#define SIMD_TABLE(name) name##_generic
#define VECTOR_BYTES 16
#endif

enum { F32_LANES = VECTOR_BYTES / 4, F64_LANES = VECTOR_BYTES / 8 };

/* Aligned as their elements are, so that any address in an array may be cast to them. */
typedef float VectorF32 __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
typedef double VectorF64 __attribute__((vector_size(VECTOR_BYTES), aligned(8), may_alias));

#endif
