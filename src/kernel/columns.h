/* Arithmetic on short columns of doubles, for formulas. No output may overlap an input. */
#ifndef SCREE_KERNEL_COLUMNS_H
#define SCREE_KERNEL_COLUMNS_H

#include "kernel/simd.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const double *values;
    bool uniform; /* values[0] stands for every row */
} ColumnOperand;

typedef struct {
    const double *const *columns;
    size_t count;
} ColumnList;

/* At most one operand is uniform. */
typedef void (*ColumnFunction)(size_t rows, ColumnOperand a, ColumnOperand b, double *out);

typedef struct {
    ColumnFunction add, subtract, multiply, divide;
    ColumnFunction chain; /* a product that is 0 where either factor is, even against infinity */
    /* These give NaN where either operand is NaN; the comparisons give 1 or 0 elsewhere. */
    ColumnFunction less, less_equal, equal, min, max;
    /* out[j] += column . others[j] */
    void (*add_dots)(size_t rows, const double *column, ColumnList others, double *out);
    /* out[i][j] += factor * left[i] . right[j], for lists of one length and at least where j >= i.
     */
    void (*add_products)(size_t rows, ColumnList left, ColumnList right, double factor,
                         double *out);
    /* Where a and b differ, but by less than `gap`, it becomes that, and `value` the smaller one.
     */
    void (*narrow_gaps)(size_t rows, const double *a, const double *b, double *gap, double *value);
} ColumnKernels;

SIMD_DECLARE(ColumnKernels, column_kernels)

#endif
