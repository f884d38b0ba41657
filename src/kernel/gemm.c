#include "kernel/gemm.h"

#include <cblas.h>

static enum CBLAS_TRANSPOSE orientation(Operand operand) {
    return operand.transposed ? CblasTrans : CblasNoTrans;
}

void gemm_product(const Product *p) {
    if (p->real == ELEMENT_F32)
        cblas_sgemm(CblasRowMajor, orientation(p->a), orientation(p->b), (int)p->m, (int)p->n,
                    (int)p->k, 1, p->a.data, (int)p->a.stride, p->b.data, (int)p->b.stride,
                    p->accumulate, p->c, (int)p->c_stride);
    else
        cblas_dgemm(CblasRowMajor, orientation(p->a), orientation(p->b), (int)p->m, (int)p->n,
                    (int)p->k, 1, p->a.data, (int)p->a.stride, p->b.data, (int)p->b.stride,
                    p->accumulate, p->c, (int)p->c_stride);
    for (size_t i = 0; p->row_bias && i < p->m; i++)
        for (size_t at = i * p->c_stride; at < i * p->c_stride + p->n; at++)
            real_set(p->c, p->real, at,
                     real_get(p->c, p->real, at) + real_get(p->row_bias, p->real, i));
}

bool gemm_has_bf16(void) {
    return false;
}

void gram_of(Element real, size_t n, size_t k, Operand a, void *c, size_t c_stride) {
    enum CBLAS_TRANSPOSE first = a.transposed ? CblasNoTrans : CblasTrans;
    if (real == ELEMENT_F32)
        cblas_ssyrk(CblasRowMajor, CblasUpper, first, (int)n, (int)k, 1, a.data, (int)a.stride, 1,
                    c, (int)c_stride);
    else
        cblas_dsyrk(CblasRowMajor, CblasUpper, first, (int)n, (int)k, 1, a.data, (int)a.stride, 1,
                    c, (int)c_stride);
}

/* Weak, since any BLAS may stand behind LAPACK. */
extern void openblas_set_num_threads(int count) __attribute__((weak));

void gemm_prepare(void) {
    if (openblas_set_num_threads)
        openblas_set_num_threads(1);
}

const char *gemm_backend(void) {
    return "cblas";
}
