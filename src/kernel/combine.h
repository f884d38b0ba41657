/* Elementwise work on partial sums. Each table entry is indexed by Element: F64 or F32. */
#ifndef SCREE_KERNEL_COMBINE_H
#define SCREE_KERNEL_COMBINE_H

#include "core/element.h"
#include "kernel/simd.h"

#include <math.h>

/* Keeps the least distance but for 0, and the greatest. */
static inline void widen_reach_by(double offset, double *near, double *far) {
    double distance = fabs(offset), positive = distance > 0 ? distance : INFINITY;
    *near = positive < *near ? positive : *near;
    *far = distance > *far ? distance : *far;
}

typedef struct {
    /* out = (a + b) * factor; b may be NULL, and out may be a. */
    void (*add_scale)(size_t count, const void *a, const void *b, double factor, void *out);
    /* Adds l2 * x to the gradient, unless it is NULL, and gives the sum of l2 * x^2 / 2. */
    double (*penalise)(size_t count, const double *l2, const void *x, void *gradient);
    double (*squared_norm)(size_t count, const void *values);
    /* sums += values */
    void (*add_to_doubles)(size_t count, const void *values, double *sums);
    void (*from_doubles)(size_t count, const double *values, void *out);
    /* With d = row - origin: sums += weight * d, and squares += weight * d^2. */
    void (*add_deviations)(size_t count, const void *row, const void *origin, double weight,
                           double *sums, double *squares);
    /* widen_reach_by(value - origin) for each value of rows by columns, the rest being by column.
     */
    void (*widen_reach)(size_t rows, size_t columns, const void *values, const double *origin,
                        double *near, double *far);
} Combine;

typedef struct {
    Combine of[2];
} CombineKernels;

SIMD_DECLARE(CombineKernels, combine_kernels)

static inline const Combine *combine(Element real) {
    return &combine_kernels()->of[real];
}

#endif
