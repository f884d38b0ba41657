/* The one seam for matrix products. Row-major and thread-safe. */
#ifndef SCREE_KERNEL_GEMM_H
#define SCREE_KERNEL_GEMM_H

#include "core/element.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const void *data;
    size_t stride; /* elements from one stored row to the next */
    bool transposed;
} Operand;

static inline Operand operand_transposed(Operand operand) {
    return (Operand){operand.data, operand.stride, !operand.transposed};
}

/* Some rows of a matrix, in ascending order. */
typedef struct {
    const uint32_t *index; /* NULL for all of them */
    size_t count;
} RowList;

/* C (m by n) = A (m by k) * B (k by n), added to C if `accumulate`. `real` is F32 or F64. */
typedef struct {
    Element real;
    size_t m, n, k;
    Operand a, b;
    void *c;
    size_t c_stride;
    bool accumulate;
    const void *row_bias; /* added to each row of C: m numbers, or NULL */
    bool bf16;            /* F32 operands may be rounded to bfloat16; only if gemm_has_bf16 */
    /* Hints, which save time where they are taken. Other rows of C may be taken to gain 0, and
     * other rows of B to be 0. */
    RowList live_c, live_b;
    /* A wish, unless `accumulate`: C becomes 0 wherever this matrix, laid out like C, is 0 or less.
     * It may be the finished C itself. It is NULL afterwards unless that was done. */
    const void *gate;
} Product;

/* It may rewrite *product: copying one costs a tiny product as much as its arithmetic. */
void gemm_product(Product *product);

/* On at most so many threads, which each make some rows of C. Their number may change the rounding.
 */
void gemm_product_on(int threads, Product *product);

static inline void gemm(Element real, size_t m, size_t n, size_t k, Operand a, Operand b, void *c,
                        size_t c_stride, bool accumulate) {
    gemm_product(&(Product){real, m, n, k, a, b, c, c_stride, .accumulate = accumulate});
}

/* Adds A^T A to the upper triangle of C (n by n), for A of k rows. The rest of C is undefined. */
void gram_of(Element real, size_t n, size_t k, Operand a, void *c, size_t c_stride);

static inline void gram(Element real, size_t n, size_t k, const void *a, size_t a_stride, void *c,
                        size_t c_stride) {
    gram_of(real, n, k, (Operand){a, a_stride, false}, c, c_stride);
}

bool gemm_has_bf16(void);
/* What does the products: "vector tiles" or "cblas". */
const char *gemm_backend(void);

#endif
