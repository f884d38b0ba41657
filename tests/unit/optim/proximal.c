/* The methods for l1 penalties, against closed forms and the conditions for a minimum. */
#include "optim/quasi_newton/subproblem.h"
#include "unit/optim/trial.h"

static const char *const methods[] = {"fista", "prox-newton"};

static void separate_terms_are_shrunk_and_clamped(void **state) {
    (void)state;
    const double l1[] = {1, 1, 1, 1, 0};
    const double lower[] = {-9, -9, -9, 0.5, -9}, upper[] = {9, 9, 2, 9, 9};
    Task task = {"(a-3)^2 + (b+0.4)^2 + (c-5)^2 + (d+1)^2 + (e-0.1)^2",
                 "a=-1,b=2,c=0,d=3,e=0",
                 lower,
                 upper,
                 l1,
                 .tol = 0};
    for (size_t m = 0; m < COUNT_OF(methods); m++) {
        Trial trial;
        trial_solve(&trial, methods[m], task);
        assert_int_equal(trial.step.verdict, VERDICT_CONVERGED);
        assert_near(trial.x[0], 2.5, 1e-9);
        assert_true(trial.x[1] == 0 && trial.x[2] == 2 && trial.x[3] == 0.5);
        assert_near(trial.x[4], 0.1, 1e-9);
        pool_release(&trial.pool);
    }
}

static void a_curved_valley_needs_no_penalty(void **state) {
    (void)state;
    Task task = {"100*(y-x^2)^2 + (1-x)^2", "x=-1.2,y=1", .tol = 0};
    for (size_t m = 0; m < COUNT_OF(methods); m++)
        assert_solves(methods[m], task, (const double[]){1, 1}, 1e-7);
}

static void a_point_that_is_not_finite_is_too_far(void **state) {
    (void)state;
    Task task = {"9*x - log(x)", "x=5", .l1 = (const double[]){1}};
    for (size_t m = 0; m < COUNT_OF(methods); m++)
        assert_solves(methods[m], task, (const double[]){0.1}, 1e-8);
}

static void a_given_rate_is_taken_as_it_is(void **state) {
    (void)state;
    Trial trial;
    trial_define(&trial, "fista", (Task){"(x-2)^2", "x=4", .l1 = (const double[]){1}, .lr = 0.1});
    trial_start(&trial);
    trial_run(&trial, 1);
    assert_near(trial.x[0], 4 - 0.1 * 4 - 0.1, 1e-15);
    pool_release(&trial.pool);
}

/* A sum of squares of six parameters, whose terms are much alike. */
static const char *correlated_squares(uint64_t seed, Pool *pool) {
    const char *function = "0";
    for (uint64_t row = 0; row < 8; row++) {
        uint64_t key = random_bits(seed, row);
        function = pool_format(pool, "%s + (%f", function, 3 * random_normal(key, 7));
        for (uint64_t j = 0; j < 6; j++)
            function =
                pool_format(pool, "%s + (%f)*%c", function,
                            random_normal(key, 6) + 0.3 * random_normal(key, j), (char)('a' + j));
        function = pool_format(pool, "%s)^2", function);
    }
    return function;
}

static void no_parameter_can_move_downhill(void **state) {
    (void)state;
    const double l1[] = {1, 1, 1, 1, 1, 0};
    const double lower[] = {-1, 0, -INFINITY, 0.2, -3, -1}, upper[] = {1, 9, 0, 2, INFINITY, 1};
    for (uint64_t seed = 0; seed < 80; seed++) {
        Pool pool = {0};
        bool bounded = seed & 2;
        Task task = {correlated_squares(seed, &pool),
                     "a=0,b=1,c=-1,d=1,e=0,f=0",
                     bounded ? lower : NULL,
                     bounded ? upper : NULL,
                     l1,
                     .preconditioned = seed & 4};
        Trial trial;
        trial_solve(&trial, methods[seed % 2], task);
        assert_int_equal(trial.step.verdict, VERDICT_CONVERGED);
        double gradient[6];
        expression_gradient(trial.expression, trial.x, gradient);
        for (size_t i = 0; i < 6; i++) {
            double x = trial.x[i];
            assert_true((bounded && x == upper[i]) ||
                        gradient[i] + (x < 0 ? -l1[i] : l1[i]) > -1e-7);
            assert_true((bounded && x == lower[i]) ||
                        gradient[i] + (x > 0 ? l1[i] : -l1[i]) < 1e-7);
        }
        pool_release(&trial.pool);
        pool_release(&pool);
    }
}

enum { COUPLED = 37 };

/* The identity plus a hundredth everywhere. It counts its calls. */
static void multiply_coupled(const void *calls, const double *in, double *out) {
    double sum = 0;
    for (size_t i = 0; i < COUPLED; i++)
        sum += in[i];
    for (size_t i = 0; i < COUPLED; i++)
        out[i] = in[i] + sum / 100;
    ++*(size_t *)calls;
}

static void leave_alone(const void *context, const double *in, double *out) {
    (void)context;
    memcpy(out, in, COUPLED * sizeof *out);
}

static void a_model_at_its_minimum_is_soon_left(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 50; seed++) {
        double x[COUPLED], gradient[COUPLED], l1[COUPLED], ones[COUPLED];
        for (size_t i = 0; i < COUPLED; i++) {
            x[i] = random_normal(seed, i) / 3;
            l1[i] = 0.01;
            ones[i] = 1;
            gradient[i] = -copysign(l1[i], x[i]) + 1e-15 * random_normal(~seed, i);
        }
        size_t calls = 0;
        Pool pool = {0};
        Objective objective = {.size = COUPLED, .l1 = l1};
        ModelMatrix matrix = {multiply_coupled, leave_alone, &calls, ones, 1};
        subproblem_solve(subproblem_create(&objective, COUPLED, &matrix, &pool),
                         &(Point){x, gradient, .value = 1});
        assert_in_range(calls, 1, 20);
        pool_release(&pool);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(separate_terms_are_shrunk_and_clamped),
                                       cmocka_unit_test(a_curved_valley_needs_no_penalty),
                                       cmocka_unit_test(a_point_that_is_not_finite_is_too_far),
                                       cmocka_unit_test(a_given_rate_is_taken_as_it_is),
                                       cmocka_unit_test(no_parameter_can_move_downhill),
                                       cmocka_unit_test(a_model_at_its_minimum_is_soon_left)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
