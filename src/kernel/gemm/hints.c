#include "kernel/gemm/hints.h"

#include <string.h>

static void clear_idle_rows(const Product *product) {
    for (size_t row = 0, next = 0; row < product->m; row++)
        if (next < product->live_c.count && product->live_c.index[next] == row)
            next++;
        else
            memset(element_at(product->c, product->real, row * product->c_stride), 0,
                   product->n * element_size(product->real));
}

/* A copy can skip stored rows but not columns, and A is copied only to be rounded. */
void hints_take(Product *product) {
    bool a_by_k = product->a.transposed;
    if (!product->live_c.count || product->row_bias || (product->bf16 && a_by_k))
        product->live_c.index = NULL;
    if (!product->live_b.count || product->b.transposed || (product->bf16 && !a_by_k))
        product->live_b.index = NULL;
    if (product->live_c.index && !product->accumulate)
        clear_idle_rows(product);
    product->m = product->live_c.index ? product->live_c.count : product->m;
    product->k = product->live_b.index ? product->live_b.count : product->k;
}
