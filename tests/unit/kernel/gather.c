#include "kernel/gather.h"

#include "unit/check.h"

static void widens_every_half(void **state) {
    (void)state;
    static uint16_t halves[1 << 16];
    static float floats[1 << 16];
    for (size_t i = 0; i < 1 << 16; i++)
        halves[i] = (uint16_t)i;
    gather_kernels()->widen_halves(halves, floats, 1 << 16);
    for (int i = 0; i < 1 << 16; i++) {
        int exponent = i >> 10 & 31, fraction = i & 1023;
        double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                      : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                     : ldexp(fraction, -24);
        assert_true(isnan(size) ? isnan(floats[i]) : floats[i] == (i >> 15 ? -size : size));
    }
}

static void finds_one_bad_value_anywhere(void **state) {
    (void)state;
    enum { COUNT = 131 };
    const GatherKernels *kernels = gather_kernels();
    for (size_t at = 0; at < COUNT; at++) {
        float floats[COUNT] = {3e38F};
        double doubles[COUNT] = {-1e308};
        int32_t indices[COUNT] = {8};
        doubles[at] = floats[at] = at % 2 ? NAN : -INFINITY;
        indices[at] = at % 2 ? 9 : -1;
        for (size_t count = at; count <= COUNT; count += COUNT - at) {
            assert_int_equal(!!isfinite(kernels->largest(floats, ELEMENT_F32, count)), count == at);
            assert_int_equal(!!isfinite(kernels->largest(doubles, ELEMENT_F64, count)),
                             count == at);
            assert_int_equal(kernels->all_below(indices, count, 9), count == at);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(widens_every_half),
                                       cmocka_unit_test(finds_one_bad_value_anywhere)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
