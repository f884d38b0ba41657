/* One fused trip for every first-order update rule. With g the gradient:
 *
 *     mean    = mean_decay * mean + mean_gain * g
 *     squares = square_decay * squares + square_gain * g^2
 *     rate_i  = rate / (root_scale * sqrt(squares) + epsilon)     or rate, with no squares
 *     x       = shrink * x - rate_i * (mean_share * mean + gradient_share * g)
 *
 * Under limits, x then moves rate_i * l1_share * l1 towards 0 and is clamped to its bounds.
 * An element's result does not depend on its place, and numbers below the normal range are 0. */
#ifndef SCREE_KERNEL_UPDATE_H
#define SCREE_KERNEL_UPDATE_H

#include "core/element.h"
#include "kernel/simd.h"

typedef struct {
    double mean_decay, mean_gain, mean_share, gradient_share;
    double square_decay, square_gain, root_scale, epsilon;
    double rate, l1_share;
} UpdateFactors;

typedef struct {
    void *x;
    void *mean, *squares;     /* either may be NULL */
    void *l1, *lower, *upper; /* the limits: all three or none; only read */
} UpdateArrays;

/* Which of those arrays there are. */
typedef struct {
    bool mean, squares, limits;
} UpdateParts;

/* factor * (first + second). Reading another core's half takes as long as the update's roots and
 * divisions, so the two are done together. */
typedef struct {
    const void *first, *second; /* the second may be NULL */
    double factor;
} GradientSum;

static inline GradientSum gradient_alone(const void *gradient) {
    GradientSum sum = {gradient, NULL, 1};
    return sum;
}

static inline GradientSum gradient_from(GradientSum sum, Element real, size_t offset) {
    sum.first = element_at(sum.first, real, offset);
    sum.second = sum.second ? element_at(sum.second, real, offset) : NULL;
    return sum;
}

/* Updates [begin .. end) from gradient[0 .. end - begin), and gives the change's squared norm. */
typedef double (*UpdateKernel)(const UpdateFactors *factors, double shrink,
                               const UpdateArrays *arrays, size_t begin, size_t end,
                               GradientSum gradient);

typedef struct {
    UpdateKernel of[2]; /* by Element: F64 or F32 */
} UpdateKernels;

SIMD_DECLARE(UpdateKernels, update_kernels)

#endif
