#include "kernel/gemm/xsmm.h"

#ifdef HAVE_LIBXSMM

#include "core/sizes.h"

#include <libxsmm.h>

enum {
    LEAST_PRODUCTS = 1 << 16, /* a smaller slab would not repay generating and finding its code */
    MOST_STRIDE = 1 << 16,    /* the code holds offsets as 32-bit constants */
    MOST_TRANSPOSED_STRIDE = 512
};

/* It picks its instructions itself, so it stands aside when SCREE_SIMD asks for fewer. */
const char *xsmm_name(void) {
    return simd_is_held_back() ? NULL : "libxsmm " LIBXSMM_CONFIG_VERSION;
}

/* It has no bias, gate, triangles or lists. */
static bool suits(const Slab *slab) {
    size_t stride = size_max(slab->a_row_step, size_max(slab->b_step, slab->c_stride));
    return !slab->row_bias && !slab->gate && !slab->a_rows && !slab->a_words &&
           slab->full_rows >= slab->m && slab->m * slab->n * slab->k >= LEAST_PRODUCTS &&
           stride * slab->k <= INT32_MAX / 16 && stride <= MOST_STRIDE &&
           slab->a_step <= MOST_TRANSPOSED_STRIDE && xsmm_name();
}

/* It is column-major, so it finds C^T = B^T A^T. Gives NULL where it has no code. */
static libxsmm_xmmfunction find_code(const Slab *slab, size_t columns) {
    bool transposed = slab->a_step > 1;
    libxsmm_descriptor_blob blob;
    return libxsmm_xmmdispatch(libxsmm_gemm_descriptor_dinit(
        &blob, LIBXSMM_GEMM_PRECISION_F32, (int)columns, (int)slab->m, (int)slab->k,
        (int)slab->b_step, (int)(transposed ? slab->a_step : slab->a_row_step), (int)slab->c_stride,
        1, slab->accumulate, transposed ? LIBXSMM_GEMM_FLAG_TRANS_B : LIBXSMM_GEMM_FLAG_NONE,
        LIBXSMM_GEMM_PREFETCH_NONE));
}

bool xsmm_multiply(Element real, const Slab *slab, size_t panel) {
    /* Starting it takes milliseconds, which a network repays and a small solve does not. */
    if (real != ELEMENT_F32 || !suits(slab))
        return false;
    size_t last = (slab->n - 1) / panel;
    libxsmm_xmmfunction ending = find_code(slab, slab->n - last * panel);
    libxsmm_xmmfunction whole = last ? find_code(slab, panel) : ending;
    if (!whole.xmm || !ending.xmm)
        return false;
    for (size_t i = 0; i <= last; i++)
        (i < last ? whole : ending)
            .xmm(element_at(slab->b, real, i * slab->b_panel_step), slab->a,
                 element_at(slab->c, real, i * panel));
    return true;
}

#else

const char *xsmm_name(void) {
    return NULL;
}

bool xsmm_multiply(Element real, const Slab *slab, size_t panel) {
    (void)real, (void)slab, (void)panel;
    return false;
}

#endif
