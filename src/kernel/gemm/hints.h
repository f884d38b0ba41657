/* The lists of live rows that a product may carry. */
#ifndef SCREE_KERNEL_GEMM_HINTS_H
#define SCREE_KERNEL_GEMM_HINTS_H

#include "kernel/gemm.h"

/* Drops the lists that the slabs cannot follow, clears the rows of C that they will skip, and makes
 * m and k count only what is live. */
void hints_take(Product *product);

#endif
