#include "kernel/gemm.h"

#include <cblas.h>

static enum CBLAS_TRANSPOSE orientation(Operand operand) {
    return operand.transposed ? CblasTrans : CblasNoTrans;
}

void gemm(Element real, size_t m, size_t n, size_t k, Operand a, Operand b, void *c,
          size_t c_stride, bool accumulate) {
    if (real == ELEMENT_F32)
        cblas_sgemm(CblasRowMajor, orientation(a), orientation(b), (int)m, (int)n, (int)k, 1,
                    a.data, (int)a.stride, b.data, (int)b.stride, accumulate, c, (int)c_stride);
    else
        cblas_dgemm(CblasRowMajor, orientation(a), orientation(b), (int)m, (int)n, (int)k, 1,
                    a.data, (int)a.stride, b.data, (int)b.stride, accumulate, c, (int)c_stride);
}

void gram(Element real, size_t n, size_t k, const void *a, size_t a_stride, void *c,
          size_t c_stride) {
    if (real == ELEMENT_F32)
        cblas_ssyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)n, (int)k, 1, a, (int)a_stride, 1,
                    c, (int)c_stride);
    else
        cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)n, (int)k, 1, a, (int)a_stride, 1,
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
