/* The layer kernels for one type. The includer defines Real, MATH(name) and TABLE. */
#include "core/sizes.h"
#include "kernel/layer.h"
#include "kernel/simd/lanes.h"
#include "kernel/vector_math.h"

#include <math.h>

enum { RUN = 512 }; /* numbers that go through several loops while in the first cache */

/* Phi(z), the normal distribution function. GELU is z Phi(z) (Hendrycks and Gimpel, 2016). */
static void normal_share(size_t count, const Real *z, Real *share) {
    for (size_t i = 0; i < count; i++)
        share[i] = z[i] * (Real)M_SQRT1_2;
    vector_math()->MATH(erf)(count, share, share);
    for (size_t i = 0; i < count; i++)
        share[i] = (1 + share[i]) / 2;
}

/* exp is slow where it overflows or underflows, so its arguments stop short of that. */
static Real within_exp_range(Real x) {
    const Real most = sizeof(Real) == sizeof(float) ? 80 : 700;
    x = x > most ? most : x;
    return x < -most ? -most : x;
}

static void normal_density(size_t count, const Real *z, Real *density) {
    for (size_t i = 0; i < count; i++)
        density[i] = within_exp_range(z[i] * z[i] / -2);
    vector_math()->MATH(exp)(count, density, density);
    for (size_t i = 0; i < count; i++)
        density[i] *= (Real)(M_2_SQRTPI * M_SQRT1_2 / 2);
}

static void activate_run(Activation activation, size_t count, const Real *z, Real *a) {
    switch (activation) {
    case ACTIVATION_RELU:
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            a[i] = z[i] < 0 ? 0 : z[i];
        break;
    case ACTIVATION_TANH:
        vector_math()->MATH(tanh)(count, z, a);
        break;
    case ACTIVATION_GELU:
        normal_share(count, z, a);
        for (size_t i = 0; i < count; i++)
            a[i] *= z[i];
        break;
    case ACTIVATION_SIGMOID:
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            a[i] = within_exp_range(-z[i]);
        vector_math()->MATH(exp)(count, a, a);
        for (size_t i = 0; i < count; i++)
            a[i] = 1 / (1 + a[i]);
    }
}

static void activate(const Activations *units) {
    for (size_t at = 0; at < units->count; at += RUN)
        activate_run(units->activation, size_min(RUN, units->count - at),
                     (const Real *)units->z + at, (Real *)units->a + at);
}

static void gelu_derivative(const Activations *units, bool second, Real *restrict values) {
    Real share[RUN], density[RUN];
    for (size_t at = 0; at < units->count; at += RUN) {
        size_t count = size_min(RUN, units->count - at);
        const Real *z = (const Real *)units->z + at;
        normal_share(count, z, share);
        normal_density(count, z, density);
        for (size_t i = 0; i < count; i++)
            values[at + i] *=
                second ? (2 - z[i] * z[i]) * density[i] : share[i] + z[i] * density[i];
    }
}

static void times_slope(const Activations *units, void *array) {
    Real *restrict values = array;
    const Real *a = units->a;
    size_t count = units->count;
    switch (units->activation) {
    case ACTIVATION_RELU:
        for (size_t i = 0; i < count; i++) {
            Real value = values[i];
            values[i] = a[i] > 0 ? value : 0;
        }
        break;
    case ACTIVATION_TANH:
        for (size_t i = 0; i < count; i++)
            values[i] *= 1 - a[i] * a[i];
        break;
    case ACTIVATION_GELU:
        gelu_derivative(units, false, values);
        break;
    case ACTIVATION_SIGMOID:
        for (size_t i = 0; i < count; i++)
            values[i] *= a[i] * (1 - a[i]);
    }
}

static void times_bend(const Activations *units, void *array) {
    Real *values = array;
    const Real *a = units->a;
    if (units->activation == ACTIVATION_GELU) {
        gelu_derivative(units, true, values);
        return;
    }
    /* For the others, f'' = f' (offset - gain a). */
    Real offset = units->activation == ACTIVATION_SIGMOID ? 1 : 0;
    Real gain = units->activation == ACTIVATION_RELU ? 0 : 2;
    times_slope(units, values);
    for (size_t i = 0; i < units->count; i++)
        values[i] *= offset - gain * a[i];
}

static void transpose_to_f64(size_t rows, size_t columns, const void *matrix, double *to) {
    const Real *from = matrix;
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++)
            to[j * rows + i] = from[i * columns + j];
}

static void transpose_from_f64(size_t rows, size_t columns, const double *from, void *matrix) {
    Real *to = matrix;
    for (size_t j = 0; j < columns; j++)
        for (size_t i = 0; i < rows; i++)
            to[j * rows + i] = (Real)from[i * columns + j];
}

const LayerKernels TABLE = {activate, times_slope, times_bend, transpose_to_f64,
                            transpose_from_f64};
