/* Slabs whose operands are rounded to bfloat16 as they are copied. */
#ifndef SCREE_KERNEL_GEMM_ROUNDED_H
#define SCREE_KERNEL_GEMM_ROUNDED_H

#include "kernel/gemm/window.h"

/* The most words along k that a slab may have. */
enum { ROUNDED_DEPTH = 256 };

/* Fills one panel of B. */
void rounded_pack(const Move *move, bool transposed);
/* For a slab with such panels, of this window of B. A is rounded a band of rows at a time. */
void rounded_multiply(const Product *product, Window window, Slab slab);

#endif
