/* Whole vectors go to a library with the x86 vector function ABI (glibc's libmvec or SLEEF), and
 * without one, single numbers go to the C library. */
#include "kernel/vector_math.h"

#include "kernel/simd/lanes.h"

#include <math.h>

#if defined(HAVE_VECTOR_LIBM) && VECTOR_BYTES > 16

#if VECTOR_BYTES == 64
#define VECTOR_ABI "_ZGVeN8"
#else
#define VECTOR_ABI "_ZGVdN4"
#endif

/* The last few numbers fill a vector too, so that they get the same rounding as the others. */
static VectorF64 load_tail(const double *values, size_t count) {
    VectorF64 vector;
    for (size_t lane = 0; lane < F64_LANES; lane++)
        vector[lane] = values[lane < count ? lane : 0];
    return vector;
}

static void store_tail(double *values, size_t count, VectorF64 vector) {
    for (size_t lane = 0; lane < count; lane++)
        values[lane] = vector[lane];
}

#define UNARY(name)                                                         \
    VectorF64 vector_##name(VectorF64) __asm__(VECTOR_ABI "v_" #name);      \
    static void array_##name(size_t count, const double *in, double *out) { \
        for (; count >= F64_LANES; count -= F64_LANES) {                    \
            *(VectorF64 *)out = vector_##name(*(const VectorF64 *)in);      \
            in += F64_LANES, out += F64_LANES;                              \
        }                                                                   \
        if (count)                                                          \
            store_tail(out, count, vector_##name(load_tail(in, count)));    \
    }

#define BINARY(name)                                                                         \
    VectorF64 vector_##name(VectorF64, VectorF64) __asm__(VECTOR_ABI "vv_" #name);           \
    static void array_##name(size_t count, const double *a, const double *b, double *out) {  \
        for (; count >= F64_LANES; count -= F64_LANES) {                                     \
            *(VectorF64 *)out = vector_##name(*(const VectorF64 *)a, *(const VectorF64 *)b); \
            a += F64_LANES, b += F64_LANES, out += F64_LANES;                                \
        }                                                                                    \
        if (count)                                                                           \
            store_tail(out, count, vector_##name(load_tail(a, count), load_tail(b, count))); \
    }

#else

#define UNARY(name)                                                         \
    static void array_##name(size_t count, const double *in, double *out) { \
        for (size_t i = 0; i < count; i++)                                  \
            out[i] = name(in[i]);                                           \
    }

#define BINARY(name)                                                                        \
    static void array_##name(size_t count, const double *a, const double *b, double *out) { \
        for (size_t i = 0; i < count; i++)                                                  \
            out[i] = name(a[i], b[i]);                                                      \
    }

#endif

/* clang-format off */
#define FOR_EACH_FUNCTION(ONE, TWO)                                                         \
    ONE(exp) ONE(log) ONE(log1p) ONE(log10) ONE(sin) ONE(cos) ONE(tan) ONE(asin) ONE(acos)  \
    ONE(atan) ONE(sinh) ONE(cosh) ONE(tanh) ONE(asinh) ONE(acosh) ONE(atanh) ONE(erf)       \
    TWO(pow) TWO(atan2)
/* clang-format on */

FOR_EACH_FUNCTION(UNARY, BINARY)

static void array_sqrt(size_t count, const double *in, double *out) {
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        out[i] = sqrt(in[i]);
}

#define ENTRY(name) .name = array_##name,
const VectorMath SIMD_TABLE(vector_math) = {FOR_EACH_FUNCTION(ENTRY, ENTRY).sqrt = array_sqrt};
