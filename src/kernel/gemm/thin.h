/* Products with so few rows or columns that a tile would leave most of its lanes empty. */
#ifndef SCREE_KERNEL_GEMM_THIN_H
#define SCREE_KERNEL_GEMM_THIN_H

#include "kernel/gemm.h"
#include "kernel/gemm/tiles.h"

static inline bool is_thin(const Tiles *tiles, size_t size) {
    return size <= tiles->lanes / 4;
}

/* False, with nothing done, where the tiles serve as well. */
bool thin_product(const Product *product, const Tiles *tiles);

#endif
