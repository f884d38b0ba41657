/* The layer kernels at the ends of their range; tests/unit/model/mlp.c checks the derivatives. */
#include "kernel/layer.h"

#include "core/sizes.h"

#include "unit/check.h"

enum { COUNT = 3001 };

static double activated(Activation activation, double z) {
    const double all[] = {fmax(z, 0), tanh(z), z * erfc(-z / sqrt(2)) / 2, 1 / (1 + exp(-z))};
    return all[activation];
}

static void single_precision_activations_are_accurate(void **unused) {
    (void)unused;
    float z[COUNT] = {NAN, 0, 1e30F, -1e30F, 1e-30F}, a[COUNT], slope[COUNT];
    for (int i = 5; i < COUNT; i++)
        z[i] = (float)i / 100 - 15;
    for (int kind = ACTIVATION_RELU; kind <= ACTIVATION_SIGMOID; kind++) {
        Activations units = {(Activation)kind, COUNT, z, a};
        for (size_t i = 0; i < COUNT; i++)
            slope[i] = 1;
        layer_kernels(ELEMENT_F32)->activate(&units);
        layer_kernels(ELEMENT_F32)->times_slope(&units, slope);
        assert_true(isnan(a[0]));
        for (size_t i = 1; i < COUNT; i++) {
            assert_near(a[i], activated(units.activation, z[i]), 2e-6);
            assert_true(slope[i] > -0.2 && slope[i] < 1.2);
        }
    }
}

static void transposes_convert_any_shape(void **unused) {
    (void)unused;
    enum { MOST = 70 };
    static const size_t sizes[] = {1, 2, 17, 64, MOST};
    static double original[MOST * MOST], narrow[MOST * MOST], wide[MOST * MOST];
    for (size_t i = 0; i < COUNT_OF(original); i++)
        original[i] = (double)i;
    for (size_t trial = 0; trial < 2 * COUNT_OF(sizes) * COUNT_OF(sizes); trial++) {
        Element real = trial % 2 ? ELEMENT_F32 : ELEMENT_F64;
        size_t rows = sizes[trial / 2 % COUNT_OF(sizes)];
        size_t columns = sizes[trial / 2 / COUNT_OF(sizes)];
        layer_kernels(real)->transpose_from_f64(rows, columns, original, narrow);
        layer_kernels(real)->transpose_to_f64(columns, rows, narrow, wide);
        for (size_t i = 0; i < rows * columns; i++) {
            assert_near(real_get(narrow, real, i % columns * rows + i / columns), original[i], 0);
            assert_near(wide[i], original[i], 0);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(single_precision_activations_are_accurate),
                                       cmocka_unit_test(transposes_convert_any_shape)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
