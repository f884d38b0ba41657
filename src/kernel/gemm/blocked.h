/* Matrix products on the vector tiles. */
#ifndef SCREE_KERNEL_GEMM_BLOCKED_H
#define SCREE_KERNEL_GEMM_BLOCKED_H

#include "kernel/gemm.h"

/* With `upper`, what lies below C's diagonal may be left out. No size may be 0. */
void blocked_product(Product *product, bool upper);

#endif
