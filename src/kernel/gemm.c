/* With AVX2 or AVX-512, products are cut into slabs here (gemm/blocked.c), since a BLAS spends too
 * long on setting up the small ones and often runs old kernels on a new processor. Elsewhere they
 * go to CBLAS whole. */
#include "kernel/gemm.h"

#include "core/sizes.h"
#include "kernel/gemm/blocked.h"
#include "kernel/gemm/tiles.h"
#include "os/parallel.h"

#include <cblas.h>

static bool is_tuned(void) {
    return simd_level() != SIMD_GENERIC;
}

static enum CBLAS_TRANSPOSE orientation(bool transposed) {
    return transposed ? CblasTrans : CblasNoTrans;
}

/* Sets C to the row bias, or adds that to it. */
static void start_from_bias(const Product *p) {
    for (size_t i = 0; i < p->m; i++) {
        double bias = p->row_bias ? real_get(p->row_bias, p->real, i) : 0;
        for (size_t at = i * p->c_stride; at < i * p->c_stride + p->n; at++)
            real_set(p->c, p->real, at, p->accumulate ? real_get(p->c, p->real, at) + bias : bias);
    }
}

static void cblas_product(const Product *p) {
    enum CBLAS_TRANSPOSE a = orientation(p->a.transposed), b = orientation(p->b.transposed);
    bool adds = p->accumulate || p->row_bias;
    if (p->row_bias)
        start_from_bias(p);
    if (p->real == ELEMENT_F32)
        cblas_sgemm(CblasRowMajor, a, b, (int)p->m, (int)p->n, (int)p->k, 1, p->a.data,
                    (int)p->a.stride, p->b.data, (int)p->b.stride, adds, p->c, (int)p->c_stride);
    else
        cblas_dgemm(CblasRowMajor, a, b, (int)p->m, (int)p->n, (int)p->k, 1, p->a.data,
                    (int)p->a.stride, p->b.data, (int)p->b.stride, adds, p->c, (int)p->c_stride);
}

void gemm_product(Product *product) {
    bool is_empty = !product->m || !product->n || !product->k;
    if (!is_empty && is_tuned()) {
        blocked_product(product, false);
        return;
    }
    product->gate = NULL;
    (is_empty ? start_from_bias : cblas_product)(product);
}

/* A thread's rows come in whole tiles, and must repay waking it and moving C between cores. */
enum { SHARED_ROWS = 6, LEAST_SHARE = 24 };
static const double LEAST_SHARED_FLOPS = 4e6;

typedef struct {
    const Product *whole;
    size_t tasks;
    bool gated;
} Sharing;

static void multiply_share(void *context, size_t task) {
    Sharing *sharing = context;
    Product part = *sharing->whole;
    size_t tiles = divide_up(part.m, SHARED_ROWS);
    size_t first = part_start(tiles, sharing->tasks, task) * SHARED_ROWS;
    part.m = size_min(part.m, part_start(tiles, sharing->tasks, task + 1) * SHARED_ROWS) - first;
    part.a.data =
        element_at(part.a.data, part.real, part.a.transposed ? first : first * part.a.stride);
    part.c = element_at(part.c, part.real, first * part.c_stride);
    if (part.gate)
        part.gate = element_at(part.gate, part.real, first * part.c_stride);
    if (part.row_bias)
        part.row_bias = element_at(part.row_bias, part.real, first);
    part.live_c = (RowList){0};
    gemm_product(&part);
    if (task == 0)
        sharing->gated = part.gate;
}

void gemm_product_on(int threads, Product *product) {
    double flops = 2 * (double)product->m * (double)product->n * (double)product->k;
    size_t tasks = threads > 1 ? size_min(size_min((size_t)threads, product->m / LEAST_SHARE),
                                          (size_t)(flops / LEAST_SHARED_FLOPS))
                               : 1;
    if (tasks < 2) {
        gemm_product(product);
        return;
    }
    Sharing sharing = {product, tasks, false};
    parallel_run(tasks, multiply_share, &sharing);
    product->gate = sharing.gated ? product->gate : NULL;
}

void gram_of(Element real, size_t n, size_t k, Operand a, void *c, size_t c_stride) {
    if (!n || !k)
        return;
    Operand first = operand_transposed(a);
    if (is_tuned())
        blocked_product(&(Product){real, n, n, k, first, a, c, c_stride, .accumulate = true}, true);
    else if (real == ELEMENT_F32)
        cblas_ssyrk(CblasRowMajor, CblasUpper, orientation(first.transposed), (int)n, (int)k, 1,
                    a.data, (int)a.stride, 1, c, (int)c_stride);
    else
        cblas_dsyrk(CblasRowMajor, CblasUpper, orientation(first.transposed), (int)n, (int)k, 1,
                    a.data, (int)a.stride, 1, c, (int)c_stride);
}

bool gemm_has_bf16(void) {
    return simd_has_bf16() && tiles_bf16()->multiply;
}

const char *gemm_backend(void) {
    return is_tuned() ? "vector tiles" : "cblas";
}
