/* Products of a block of rows X with a few rows of weights, in double precision whatever the type
 * of X. A matrix library would need X converted first, and is slow for so few outputs. */
#ifndef SCREE_KERNEL_ROW_PRODUCTS_H
#define SCREE_KERNEL_ROW_PRODUCTS_H

#include "core/element.h"
#include "kernel/simd.h"

enum { ROUGH_LEAST_FEATURES = 16 }; /* the longest vector */

typedef struct {
    size_t count, features;
    Element type; /* F32 or F64 */
    const void *x;
    const int64_t *row_start; /* NULL when dense; else as in a Block */
    const int32_t *column;
    /* Dense memory that is needed next, which is fetched bit by bit behind the arithmetic. */
    uintptr_t ahead;
    size_t ahead_bytes;
} RowMatrix;

typedef struct {
    /* z (count by outputs) = X * weight^T, for weights of outputs by features. */
    void (*forward)(const RowMatrix *rows, size_t outputs, const double *weight, double *z);
    /* gradient (outputs by features) += slope^T * X, for a slope of count by outputs. */
    void (*backward)(const RowMatrix *rows, size_t outputs, const double *slope, double *gradient);
    /* The same in single precision, at twice the rate. The rows must be dense and F32, with at
     * least ROUGH_LEAST_FEATURES. */
    void (*rough_forward)(const RowMatrix *rows, size_t outputs, const float *weight, double *z);
    void (*rough_backward)(const RowMatrix *rows, size_t outputs, const float *slope,
                           double *gradient);
    /* out = factor * (row - shift) * scale, by elements, as a dense row of the type `real`. */
    void (*standardise)(const RowMatrix *rows, size_t row, const double *shift, const double *scale,
                        double factor, Element real, void *out);
} RowProducts;

SIMD_DECLARE(RowProducts, row_products)

#endif
