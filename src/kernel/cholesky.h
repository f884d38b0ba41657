/* Cholesky factors in F32 or F64: an upper triangular R, row-major, with R^T R = the matrix. */
#ifndef SCREE_KERNEL_CHOLESKY_H
#define SCREE_KERNEL_CHOLESKY_H

#include "core/element.h"

/* Replaces the upper triangle by R. Gives the least diagonal entry of R, or 0 if the matrix is not
 * positive definite. */
double cholesky_factor(Element real, size_t size, void *matrix);
/* vector = (R^T R)^-1 vector */
void cholesky_solve(Element real, size_t size, const void *factor, void *vector);
/* vector = R^T R vector */
void cholesky_multiply(Element real, size_t size, const void *factor, void *vector);

#endif
