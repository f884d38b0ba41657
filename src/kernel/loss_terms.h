/* The losses of single outputs, with their derivatives, on arrays. */
#ifndef SCREE_KERNEL_LOSS_TERMS_H
#define SCREE_KERNEL_LOSS_TERMS_H

#include "kernel/simd.h"

#include <stdbool.h>
#include <stddef.h>

/* The most terms in one call, so that all stays in the first cache. */
enum { MOST_TERMS = 256 };

typedef struct {
    size_t count;
    const double *z, *y;
    const double *weight; /* or NULL; a term of weight 0 gives 0, whatever its z */
    double share;         /* multiplies every term */
    double scale;         /* of huber and cauchy */
    bool exact;           /* else the bend is a positive stand-in */
    double *slope, *bend; /* out, unless NULL; `slope` may be z */
} LossTerms;

/* Gives the sum of the terms. */
typedef double (*LossKernel)(const LossTerms *terms);

typedef struct {
    LossKernel squared, huber, cauchy, poisson, logistic;
    /* For rows of `classes` numbers, stores log(sum(exp(z))) in two parts, as largest + log(sum),
     * and unless NULL the probabilities, which may replace z. */
    void (*softmax)(size_t rows, size_t classes, const double *z, double *probability,
                    double *largest, double *sum);
    double (*sum)(size_t count, const double *terms);
} LossKernels;

SIMD_DECLARE(LossKernels, loss_kernels)

#endif
