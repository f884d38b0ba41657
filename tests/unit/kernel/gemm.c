/* Products of many shapes against three plain loops. Small whole numbers make every sum exact,
 * in bfloat16 too. tests/cli/simd_levels.sh runs this at the lower levels. */
#include "kernel/gemm.h"
#include "kernel/blas_threads.h"

#include "core/pool.h"
#include "core/random.h"
#include "core/sizes.h"

#include "unit/check.h"

typedef struct {
    Pool pool;
    uint64_t key, draws;
} Trial;

static size_t draw(Trial *trial, size_t count) {
    return random_bits(trial->key, trial->draws++) % count;
}

/* Ends where its last row does, for the address sanitizer, and starts at any alignment. */
static Operand random_operand(Trial *trial, Element real, size_t rows, size_t columns, bool flip) {
    size_t height = flip ? columns : rows, width = flip ? rows : columns;
    size_t stride = size_max(1, width + draw(trial, 2) * draw(trial, 9));
    size_t count = height ? (height - 1) * stride + width : 0, offset = draw(trial, 16);
    void *memory = malloc((count + offset) * element_size(real) + !(count + offset));
    require(memory && pool_defer(&trial->pool, free, memory), "out of memory");
    void *data = element_at(memory, real, offset);
    for (size_t i = 0; i < count; i++)
        real_set(data, real, i, (double)draw(trial, 15) - 7);
    return (Operand){data, stride, flip};
}

static size_t place(Operand operand, size_t row, size_t column) {
    return operand.transposed ? column * operand.stride + row : row * operand.stride + column;
}

static double entry(Element real, Operand operand, size_t row, size_t column) {
    return real_get(operand.data, real, place(operand, row, column));
}

/* Lists some of an operand's rows, as it is multiplied, and makes the others 0. */
static RowList keep_some_rows(Trial *trial, Element real, Operand operand, size_t rows,
                              size_t columns) {
    uint32_t *index = POOL_NEW(&trial->pool, uint32_t, rows);
    size_t count = 0, kept_of_four = draw(trial, 5);
    for (size_t row = 0; row < rows; row++)
        if (draw(trial, 4) < kept_of_four)
            index[count++] = (uint32_t)row;
        else
            for (size_t column = 0; column < columns; column++)
                real_set((void *)operand.data, real, place(operand, row, column), 0);
    return (RowList){index, count};
}

/* What C holds afterwards, with the gaps between its rows unchanged. */
static double *expected_result(Trial *trial, const Product *p, size_t count) {
    double *expected = POOL_NEW(&trial->pool, double, count + 1);
    for (size_t at = 0; at < count; at++) {
        size_t i = at / p->c_stride, j = at % p->c_stride;
        expected[at] = p->accumulate || j >= p->n ? real_get(p->c, p->real, at) : 0;
        if (j < p->n && p->row_bias)
            expected[at] += real_get(p->row_bias, p->real, i);
        for (size_t l = 0; j < p->n && l < p->k; l++)
            expected[at] += entry(p->real, p->a, i, l) * entry(p->real, p->b, l, j);
    }
    return expected;
}

static void check_product(uint64_t key, size_t m, size_t n, size_t k, bool is_gram) {
    Trial trial = {.key = key};
    Element real = draw(&trial, 3) ? ELEMENT_F32 : ELEMENT_F64;
    Operand c = random_operand(&trial, real, m, n, false);
    Product p = {real, m, n, k, .c = (void *)c.data, .c_stride = c.stride, .accumulate = true};
    p.b = random_operand(&trial, real, k, n, draw(&trial, 2));
    p.a = operand_transposed(p.b);
    if (!is_gram) {
        p.a = random_operand(&trial, real, m, k, draw(&trial, 2));
        p.accumulate = draw(&trial, 2);
        p.row_bias = draw(&trial, 2) ? random_operand(&trial, real, 1, m, false).data : NULL;
        p.bf16 = draw(&trial, 2) && real == ELEMENT_F32 && gemm_has_bf16();
        if (draw(&trial, 2))
            p.live_c = keep_some_rows(&trial, real, p.a, m, k);
        if (draw(&trial, 2))
            p.live_b = keep_some_rows(&trial, real, p.b, k, n);
    }
    size_t count = m ? (m - 1) * c.stride + n : 0;
    double *expected = expected_result(&trial, &p, count);
    if (!is_gram && !p.accumulate && draw(&trial, 2))
        p.gate = draw(&trial, 2) ? p.c : random_operand(&trial, real, 1, count, false).data;
    if (is_gram)
        gram_of(real, n, k, p.b, p.c, p.c_stride);
    else
        gemm_product_on(1 + (int)(key / 9 % 3), &p);
    for (size_t at = 0; p.gate && at < count; at++)
        if (at % c.stride < n && (p.gate == p.c ? expected[at] : real_get(p.gate, real, at)) <= 0)
            expected[at] = 0;
    for (size_t at = 0; at < count; at++)
        require((is_gram && at % c.stride < at / c.stride) ||
                    real_get(p.c, real, at) == expected[at],
                "trial %d, %zu by %zu by %zu: wrong at %zu", (int)key, m, n, k, at);
    pool_release(&trial.pool);
}

static void small_products_are_exact(void **unused) {
    (void)unused;
    static const size_t sizes[] = {0, 1, 1, 1, 2, 3, 4, 5, 7, 8, 13, 16, 17, 33, 47, 64, 83};
    for (uint64_t key = 0; key < 1500; key++) {
        Trial trial = {.key = ~key};
        size_t m = sizes[draw(&trial, COUNT_OF(sizes))], n = sizes[draw(&trial, COUNT_OF(sizes))];
        bool is_gram = key % 5 == 0;
        check_product(key, is_gram ? n : m, n, sizes[draw(&trial, COUNT_OF(sizes))], is_gram);
    }
}

static void products_of_several_slabs_are_exact(void **unused) {
    (void)unused;
    static const size_t shapes[][3] = {{7, 270, 1030}, {13, 20, 2100}, {1100, 2, 9},
                                       {2, 1100, 9},   {9, 3, 1100},   {101, 70, 37},
                                       {5, 1100, 70},  {150, 270, 40}, {101, 70, 900}};
    for (uint64_t key = 0; key < 24 * COUNT_OF(shapes); key++) {
        const size_t *shape = shapes[key % COUNT_OF(shapes)];
        check_product(key, shape[0], shape[1], shape[2], false);
    }
    check_product(1, 270, 270, 250, true);
}

static void bf16_rounds_to_the_nearest(void **unused) {
    (void)unused;
    enum { SIZE = 8 };
    bool bf16 = gemm_has_bf16(); /* without it, nothing may be rounded */
    float a[SIZE * SIZE], c[SIZE * SIZE];
    for (size_t i = 0; i < COUNT_OF(a); i++)
        a[i] = 1 + 0x3p-9F; /* between 1 and 1 + 2^-7, nearer the second */
    Operand operand = {a, SIZE, false};
    gemm_product(
        &(Product){ELEMENT_F32, SIZE, SIZE, SIZE, operand, operand, c, SIZE, .bf16 = bf16});
    double factor = bf16 ? 1 + 0x1p-7 : a[0];
    assert_near(c[0], SIZE * factor * factor, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(small_products_are_exact),
                                       cmocka_unit_test(products_of_several_slabs_are_exact),
                                       cmocka_unit_test(bf16_rounds_to_the_nearest)};
    blas_threads_end();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
