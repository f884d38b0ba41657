/* Products with dense, narrow and sparse rows, as kernel/row_products.h describes. */
#include "kernel/row_products.h"

#include "core/sizes.h"
#include "kernel/simd/lanes.h"

#include <stdbool.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define TILE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

/* A tile spans some outputs and some vectors of X: MOST_VECTORS for a single output. */
enum { MOST_OUTPUTS = 5, MOST_VECTORS = 8, VECTORS = VECTOR_BYTES == 64 ? 4 : 2, CACHE_LINE = 64 };

TILE VectorF64 load_f64(const void *x, Element type, size_t at) {
    if (type == ELEMENT_F64)
        return *(const VectorF64 *)((const double *)x + at);
    const float *values = (const float *)x + at;
#if VECTOR_BYTES == 64 /* GCC converts a generic vector in halves */
    return _mm512_cvtps_pd(_mm256_loadu_ps(values));
#elif VECTOR_BYTES == 32
    return _mm256_cvtps_pd(_mm_loadu_ps(values));
#else
    return (VectorF64){values[0], values[1]};
#endif
}

TILE double lane_sum_f64(VectorF64 vector) {
#if VECTOR_BYTES == 64
    return _mm512_reduce_add_pd(vector);
#elif VECTOR_BYTES == 32
    return (vector[0] + vector[2]) + (vector[1] + vector[3]);
#else
    return vector[0] + vector[1];
#endif
}

TILE void add_to_f64(double *sums, VectorF64 vector) {
    *(VectorF64 *)sums += vector;
}

TILE VectorF32 load_f32(const void *x, Element type, size_t at) {
    (void)type;
    return *(const VectorF32 *)((const float *)x + at);
}

TILE VectorF64 widen_half(VectorF32 vector, size_t half) {
    return load_f64(&vector, ELEMENT_F32, half * F64_LANES);
}

TILE double lane_sum_f32(VectorF32 vector) {
    return lane_sum_f64(widen_half(vector, 0) + widen_half(vector, 1));
}

TILE void add_to_f32(double *sums, VectorF32 vector) {
    add_to_f64(sums, widen_half(vector, 0));
    add_to_f64(sums + F64_LANES, widen_half(vector, 1));
}

/* Keeps up with a pace of half the bytes that are loaded. */
TILE void fetch_ahead(uintptr_t *ahead, size_t loaded_bytes, size_t advance) {
    for (size_t line = 0; line < divide_up(loaded_bytes / 2, CACHE_LINE); line++)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        __builtin_prefetch((const void *)(*ahead + line * CACHE_LINE), 0, 2);
    *ahead += advance;
}

#define REAL double
#define VECTOR VectorF64
#define LANES F64_LANES
#define NAMED(name) name##_f64
#include "kernel/simd/dense_rows.inc"

#define REAL float
#define VECTOR VectorF32
#define LANES F32_LANES
#define NAMED(name) name##_f32
#include "kernel/simd/dense_rows.inc"

/* Rows shorter than a vector. */
TILE void sweep_narrow(const RowMatrix *rows, Element type, size_t features, size_t outputs,
                       bool forward, const double *restrict in, double *restrict out) {
    for (size_t k = 0; k < outputs; k++) {
        double sums[F64_LANES] = {0};
        for (size_t row = 0; row < rows->count; row++) {
            double z = 0;
            UNROLLED for (size_t j = 0; j < features; j++) {
                double x = real_get(rows->x, type, row * features + j);
                if (forward)
                    z += x * in[k * features + j];
                else
                    sums[j] += x * in[row * outputs + k];
            }
            if (forward)
                out[row * outputs + k] = z;
        }
        for (size_t j = 0; j < features && !forward; j++)
            out[k * features + j] += sums[j];
    }
}

/* Sparse rows go in fours: longer vectors cost more to put together than they save. */
typedef double Four __attribute__((vector_size(4 * sizeof(double))));

#define FOUR(element) ((Four){element(0), element(1), element(2), element(3)})
#define VALUE(i) real_get(rows->x, type, at + (i))
#define WEIGHT(i) weight[rows->column[at + (i)]]

TILE double sparse_dot(const RowMatrix *rows, Element type, size_t row, const double *weight) {
    size_t at = (size_t)rows->row_start[row], end = (size_t)rows->row_start[row + 1];
    Four sums = {0};
    double rest = 0;
    for (; at + 4 <= end; at += 4)
        sums += FOUR(VALUE) * FOUR(WEIGHT);
    for (; at < end; at++)
        rest += VALUE(0) * WEIGHT(0);
    return (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest;
}

/* Meanwhile it fetches the values that lie as far again beyond these rows. */
TILE void sparse_add(const RowMatrix *rows, Element type, size_t row, double slope,
                     double *restrict gradient) {
    size_t at = (size_t)rows->row_start[row], end = (size_t)rows->row_start[row + 1];
    size_t ahead = (size_t)(rows->row_start[rows->count] - rows->row_start[0]);
    for (; at + 4 <= end; at += 4) {
        __builtin_prefetch(element_at(rows->x, type, at + ahead), 0, 2);
        __builtin_prefetch(rows->column + at + ahead, 0, 2);
        Four terms = FOUR(VALUE) * slope;
        UNROLLED for (size_t i = 0; i < 4; i++) {
            gradient[rows->column[at + i]] += terms[i];
        }
    }
    for (; at < end; at++)
        gradient[rows->column[at]] += VALUE(0) * slope;
}

TILE void sweep_sparse(const RowMatrix *matrix, Element type, size_t outputs, bool forward,
                       const double *restrict in, double *restrict out) {
    RowMatrix rows = *matrix;
    for (size_t k = 0; k < outputs; k++)
        for (size_t row = 0; row < rows.count; row++)
            if (forward)
                out[row * outputs + k] = sparse_dot(&rows, type, row, in + k * rows.features);
            else
                sparse_add(&rows, type, row, in[row * outputs + k], out + k * rows.features);
}

TILE void sweep_rows(const RowMatrix *rows, Element type, size_t outputs, bool forward,
                     const double *in, double *out) {
    if (rows->row_start)
        sweep_sparse(rows, type, outputs, forward, in, out);
    else if (rows->features >= F64_LANES)
        sweep_dense_f64(rows, type, outputs, forward, in, out);
    else {
        UNROLLED for (size_t features = 0; features < F64_LANES; features++) {
            if (rows->features == features)
                sweep_narrow(rows, type, features, outputs, forward, in, out);
        }
    }
}

static void forward(const RowMatrix *rows, size_t outputs, const double *weight, double *z) {
    if (rows->type == ELEMENT_F32)
        sweep_rows(rows, ELEMENT_F32, outputs, true, weight, z);
    else
        sweep_rows(rows, ELEMENT_F64, outputs, true, weight, z);
}

static void backward(const RowMatrix *rows, size_t outputs, const double *slope, double *gradient) {
    if (rows->type == ELEMENT_F32)
        sweep_rows(rows, ELEMENT_F32, outputs, false, slope, gradient);
    else
        sweep_rows(rows, ELEMENT_F64, outputs, false, slope, gradient);
}

static void rough_forward(const RowMatrix *rows, size_t outputs, const float *weight, double *z) {
    sweep_dense_f32(rows, ELEMENT_F32, outputs, true, weight, z);
}

static void rough_backward(const RowMatrix *rows, size_t outputs, const float *slope,
                           double *gradient) {
    sweep_dense_f32(rows, ELEMENT_F32, outputs, false, slope, gradient);
}

TILE void standardise_as(const RowMatrix *rows, Element type, size_t row, const double *shift,
                         const double *scale, double factor, Element real, void *restrict out) {
    size_t features = rows->features;
    if (!rows->row_start) {
        const void *x = element_at(rows->x, type, row * features);
        for (size_t j = 0; j < features; j++)
            real_set(out, real, j, factor * (real_get(x, type, j) - shift[j]) * scale[j]);
        return;
    }
    for (size_t j = 0; j < features; j++)
        real_set(out, real, j, -factor * shift[j] * scale[j]);
    for (size_t at = (size_t)rows->row_start[row]; at < (size_t)rows->row_start[row + 1]; at++) {
        size_t j = (size_t)rows->column[at];
        real_set(out, real, j,
                 real_get(out, real, j) + factor * real_get(rows->x, type, at) * scale[j]);
    }
}

static void standardise(const RowMatrix *rows, size_t row, const double *shift, const double *scale,
                        double factor, Element real, void *out) {
    if (rows->type == ELEMENT_F32 && real == ELEMENT_F32)
        standardise_as(rows, ELEMENT_F32, row, shift, scale, factor, ELEMENT_F32, out);
    else if (rows->type == ELEMENT_F32)
        standardise_as(rows, ELEMENT_F32, row, shift, scale, factor, ELEMENT_F64, out);
    else if (real == ELEMENT_F32)
        standardise_as(rows, ELEMENT_F64, row, shift, scale, factor, ELEMENT_F32, out);
    else
        standardise_as(rows, ELEMENT_F64, row, shift, scale, factor, ELEMENT_F64, out);
}

const RowProducts SIMD_TABLE(row_products) = {forward, backward, rough_forward, rough_backward,
                                              standardise};
