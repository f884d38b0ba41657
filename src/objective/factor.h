/* The triangular factor R of a tall matrix, built from blocks of its rows by Householder QR
 * (Demmel et al., "Communication-optimal parallel and sequential QR", 2012). Matrices here are
 * stored by columns, as LAPACK wants them. All zeros is the factor of no rows. */
#ifndef SCREE_OBJECTIVE_FACTOR_H
#define SCREE_OBJECTIVE_FACTOR_H

#include <stdbool.h>
#include <stddef.h>

size_t factor_scratch_count(size_t order);
/* Folds in `count` more rows, which it overwrites; `triangular` if they are a factor too. */
void factor_absorb(size_t order, double *factor, size_t count, double *rows, bool triangular,
                   double *scratch);

#endif
