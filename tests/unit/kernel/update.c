#include "kernel/update.h"
#include "core/random.h"

#include <float.h>

#include "unit/check.h"

enum { SIZE = 203 };
enum { X, MEAN, SQUARES, L1, LOWER, UPPER, GRADIENT, ARRAYS };
enum { HAS_MEAN = 1, HAS_SQUARES = 2, HAS_LIMITS = 4, FORMS = 8 };

static const UpdateFactors factors = {0.9, 0.1, 1.5, 0.25, 0.99, 0.01, 2, 1e-8, 0.05, 1.25};
static const double SHRINK = 0.999;

typedef struct {
    Element real;
    double room[ARRAYS][SIZE];
} Case;

static void fill(Case *self, Element real) {
    static const double least[] = {-1, -1, 0, 0, -1, 0, -1}, most[] = {1, 1, 1, 3, 0, 1, 1};
    memset(self, 0, sizeof *self);
    self->real = real;
    for (size_t a = 0; a < ARRAYS; a++)
        for (size_t i = 0; i < SIZE; i++)
            real_set(self->room[a], real, i,
                     least[a] + (most[a] - least[a]) * random_uniform(a, i));
}

static double get(const Case *self, size_t array, size_t i) {
    return real_get(self->room[array], self->real, i);
}

static double update(Case *self, int form, size_t begin, size_t end) {
    UpdateArrays arrays = {self->room[X], .mean = form & HAS_MEAN ? self->room[MEAN] : NULL,
                           .squares = form & HAS_SQUARES ? self->room[SQUARES] : NULL};
    if (form & HAS_LIMITS) {
        arrays.l1 = self->room[L1];
        arrays.lower = self->room[LOWER];
        arrays.upper = self->room[UPPER];
    }
    GradientSum gradient = gradient_alone(self->room[GRADIENT]);
    return update_kernels()->of[self->real](&factors, SHRINK, &arrays, begin, end,
                                            gradient_from(gradient, self->real, begin));
}

static double by_the_formula(const Case *self, int form, size_t i) {
    double g = get(self, GRADIENT, i), push = g, rate = 0.05;
    if (form & HAS_MEAN)
        push = 1.5 * (0.9 * get(self, MEAN, i) + 0.1 * g) + 0.25 * g;
    if (form & HAS_SQUARES)
        rate /= 2 * sqrt(0.99 * get(self, SQUARES, i) + 0.01 * g * g) + 1e-8;
    double x = SHRINK * get(self, X, i) - rate * push;
    if (!(form & HAS_LIMITS))
        return x;
    x = copysign(fmax(fabs(x) - rate * 1.25 * get(self, L1, i), 0), x);
    return fmin(fmax(x, get(self, LOWER, i)), get(self, UPPER, i));
}

static void follows_the_formula(void **unused) {
    (void)unused;
    for (Element real = ELEMENT_F64; real <= ELEMENT_F32; real++) {
        for (int form = 0; form < FORMS; form++) {
            Case before, after;
            fill(&before, real);
            fill(&after, real);
            double change = update(&after, form, 0, SIZE), expected = 0;
            double tolerance = real == ELEMENT_F32 ? 1e-6 : 1e-14;
            for (size_t i = 0; i < SIZE; i++) {
                assert_near(get(&after, X, i), by_the_formula(&before, form, i), tolerance);
                expected += pow(get(&after, X, i) - get(&before, X, i), 2);
            }
            assert_near(change, expected, tolerance);
        }
    }
}

static void slices_do_not_change_the_bits(void **unused) {
    (void)unused;
    for (Element real = ELEMENT_F64; real <= ELEMENT_F32; real++) {
        for (int form = 0; form < FORMS; form++) {
            Case whole, sliced;
            fill(&whole, real);
            fill(&sliced, real);
            update(&whole, form, 0, SIZE);
            for (size_t begin = 0, end; begin < SIZE; begin = end) {
                end = begin + 1 + random_bits((uint64_t)form, begin) % 40;
                update(&sliced, form, begin, end < SIZE ? end : SIZE);
            }
            assert_memory_equal(whole.room, sliced.room, sizeof whole.room);
        }
    }
}

static void keeps_nan_and_the_callers_denormals(void **unused) {
    (void)unused;
    Case self;
    fill(&self, ELEMENT_F32);
    real_set(self.room[GRADIENT], ELEMENT_F32, 5, NAN);
    update(&self, HAS_MEAN | HAS_SQUARES | HAS_LIMITS, 0, SIZE);
    assert_true(isnan(get(&self, X, 5)) && isfinite(get(&self, X, 6)));
    volatile double least = DBL_MIN;
    assert_true(least / 4 > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(follows_the_formula),
                                       cmocka_unit_test(slices_do_not_change_the_bits),
                                       cmocka_unit_test(keeps_nan_and_the_callers_denormals)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
