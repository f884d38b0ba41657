/* LIBXSMM, where the build found it, generates machine code for a slab's exact sizes. */
#ifndef SCREE_KERNEL_GEMM_XSMM_H
#define SCREE_KERNEL_GEMM_XSMM_H

#include "core/element.h"
#include "kernel/gemm/tiles.h"

/* NULL where it is not in use. */
const char *xsmm_name(void);
/* False, with nothing done, for a slab that it cannot take or would be slow on. */
bool xsmm_multiply(Element real, const Slab *slab, size_t panel);

#endif
