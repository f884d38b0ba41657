/* lbfgs, newton and newton-cg, on functions whose minima are known in closed form. */
#include "unit/optim/trial.h"

static const char *const methods[] = {"lbfgs", "newton", "newton-cg"};
#define ROSENBROCK "100*(y-x^2)^2 + (1-x)^2"

static void hard_cases_converge(void **unused) {
    (void)unused;
    static const struct {
        const char *function, *init;
        double x[3], tolerance;
    } cases[] = {
        {ROSENBROCK, "x=-1.2,y=1", {1, 1}, 1e-10},
        {ROSENBROCK " - 1000", "x=-1.2,y=1", {1, 1}, 1e-7},
        {"100*(y*1e-6 - (x*1e9)^2)^2 + (1-x*1e9)^2 + 1", "x=-1.2e-9,y=1e6", {1e-9, 1e6}, 1e-9},
        {"100*(y*1e-6 - (x*1e9)^2)^2 + (1-x*1e9)^2", "x=0,y=0", {1e-9, 1e6}, 1e-9},
        {"(x*1e9-2)^2 + (y*1e-9-3)^2 + (z-1)^2 + 5", "x=0,y=0,z=0", {2e-9, 3e9, 1}, 1e-9},
        {"1e-30*((x-1)^2 + 10*(y-2)^2)", "x=0,y=0", {1, 2}, 1e-10},
        {"1e30*((x-1)^2 + 10*(y-2)^2 - 3)", "x=0,y=0", {1, 2}, 1e-9},
        {"(a + b*1.7e9 - 1)^2 + (a + b*1.700001e9 - 2)^2 + (a + b*1.700002e9 - 3.3)^2",
         "a=0,b=0",
         {-1954999.05, 1.15e-3},
         1e-6},
        {"x^2 - 4*x + 4 + y^2 - 2*y + 1 + (x-2)^4", "x=4.1,y=-0.3", {2, 1}, 1e-7}, /* cancels */
        {"x^4 + y^4", "x=1,y=2", {0, 0}, 1e-6},
        {"(x-2)^2", "x=2", {2}, 0},
        {"x - log(x)", "x=100", {1}, 1e-9}, /* a full step gives NaN */
        {"sqrt(1 + x^2)", "x=1000", {0}, 1e-9},
        {"cosh(x)", "x=300", {0}, 1e-9},
        {"(x^2-1)^2 + y^2", "x=0.01,y=1", {1, 0}, 1e-9}};
    for (size_t m = 0; m < COUNT_OF(methods); m++)
        for (size_t i = 0; i < COUNT_OF(cases); i++)
            assert_solves(methods[m], (Task){cases[i].function, .init = cases[i].init}, cases[i].x,
                          cases[i].tolerance);
}

static void bounds_hold_and_bind(void **unused) {
    (void)unused;
    const double lower[] = {0, 0}, upper[] = {0.5, 2};
    for (size_t m = 0; m < COUNT_OF(methods); m++) {
        Task task = {ROSENBROCK, "x=-1.2,y=1", lower, upper, .tol = 0};
        assert_solves(methods[m], task, (double[]){0.5, 0.25}, 1e-10);
        task.init = "x=0.25,y=0.25";
        task.function = "x - y";
        assert_solves(methods[m], task, (double[]){0, 2}, 0);
        task.function = "sqrt(x) + (y-1)^2";
        assert_solves(methods[m], task, (double[]){0, 1}, 1e-10);
    }
}

enum { MOST = 12 };

/* A random convex quadratic in units up to 1e6 apart. Each parameter's minimum is inside its box,
 * or on a side that a linear term presses it against. */
static Task planted_task(uint64_t seed, double *minimum, double *lower, double *upper, Pool *pool) {
    size_t size = 2 + seed % (MOST - 1);
    double units[MOST];
    const char *text = "1", *init = "";
    for (size_t i = 0; i < size; i++) {
        int side = (int)(random_bits(seed, i) % 3) - 1;
        units[i] = pow(10, 6 * random_uniform(seed, 100 + i) - 3);
        lower[i] = units[i];
        upper[i] = 3 * units[i];
        minimum[i] = (2 + side) * units[i];
        text = pool_format(pool, "%s - %.17g*(x%zu - %.17g)", text, 0.1 * side / units[i], i,
                           minimum[i]);
        init = pool_format(pool, "%s%sx%zu=%g", init, i ? "," : "", i,
                           4 * units[i] * random_uniform(seed, 200 + i));
    }
    for (size_t row = 0; row < size + 2; row++) {
        text = pool_format(pool, "%s + (0", text);
        for (size_t i = 0; i < size; i++) {
            double entry = 3 * random_normal(seed, 300 + row) + random_normal(seed + 1000 * row, i);
            text = pool_format(pool, "%s + %.17g*(x%zu - %.17g)", text, entry / units[i], i,
                               minimum[i]);
        }
        text = pool_format(pool, "%s)^2", text);
    }
    return (Task){text, init, lower, upper, .preconditioned = seed % 2};
}

static void random_boxed_quadratics_converge(void **unused) {
    (void)unused;
    for (uint64_t seed = 0; seed < 200; seed++) {
        Pool pool = {0};
        double minimum[MOST], lower[MOST], upper[MOST];
        Task task = planted_task(seed, minimum, lower, upper, &pool);
        for (size_t m = 0; m < COUNT_OF(methods); m++)
            assert_solves(methods[m], task, minimum, 1e-7);
        pool_release(&pool);
    }
}

static void a_looser_tolerance_is_met_sooner(void **unused) {
    (void)unused;
    static const char *const all[] = {"lbfgs", "newton", "newton-cg", "gd", "nesterov", "adam"};
    static const char *const functions[] = {ROSENBROCK " + 2", ROSENBROCK " - 2",
                                            "(x-1)^4 + (x+y)^4 + 2"};
    for (size_t m = 0; m < COUNT_OF(all); m++) {
        double saved = 0;
        for (size_t i = 0; i < COUNT_OF(functions); i++) {
            Task task = {functions[i], .init = "x=-1.2,y=1"};
            Trial tight, loose;
            trial_solve(&tight, all[m], task);
            task.tol = 1e-5;
            trial_solve(&loose, all[m], task);
            assert_int_equal(loose.step.verdict, VERDICT_CONVERGED);
            assert_near(fabs(loose.step.value), 2, 5 * task.tol); /* the gap is an estimate */
            saved += tight.objective.evaluations - loose.objective.evaluations;
            pool_release(&tight.pool);
            pool_release(&loose.pool);
        }
        assert_true(saved > 10);
    }
}

static void newton_leaves_saddles_and_bears_flat_directions(void **unused) {
    (void)unused;
    static const struct {
        const char *function, *init;
        double least;
    } cases[] = {{"x^2 - y^2 + y^4", "x=1,y=0", -0.25},
                 {"x*y + x^4 + y^4", "x=0,y=0", -0.125},
                 {"(x-1)^2 + y^2*(0.5-x) + y^4 + (x-1)^2*y^2", "x=0,y=0", NAN},
                 {"cos(x) + cos(y)", "x=0,y=0", -2},
                 {"(x*y-2)^2 + 1", "x=1,y=3", 1},
                 {"(x+y-2)^2 + 3", "x=1,y=3,unused=1", 3}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Trial trial;
        trial_solve(&trial, "newton", (Task){cases[i].function, .init = cases[i].init});
        assert_int_equal(trial.step.verdict, VERDICT_CONVERGED);
        if (isnan(cases[i].least)) /* the first step lands on a saddle, where J is 0 */
            assert_true(trial.step.value < -0.05);
        else
            assert_near(trial.step.value, cases[i].least, 1e-14);
        assert_true(vector_largest(trial.objective.size, trial.x) < 20);
        pool_release(&trial.pool);
    }
}

static void a_start_at_the_minimum_converges(void **unused) {
    (void)unused;
    static const char *const all[] = {"lbfgs", "newton", "newton-cg", "gd", "momentum", "adam"};
    for (int k = 2; k < 40; k++) {
        Pool pool = {0};
        Task task = {
            pool_format(&pool, "exp(x) - %d*x + (y^2 - %d)^2%s", k, k, k % 2 ? "" : "*1e6"),
            .init = pool_format(&pool, "x=%.17g,y=%.17g", log(k), sqrt(k))};
        for (size_t m = 0; m < COUNT_OF(all); m++)
            assert_solves(all[m], task, (double[]){log(k), sqrt(k)}, 1e-10);
        task.function = pool_format(&pool, "(exp(x) - %d)^2 + (y^2 - %d)^2", k, k);
        for (size_t m = 0; m < COUNT_OF(all); m++)
            assert_solves(all[m], task, (double[]){log(k), sqrt(k)}, 1e-10);
        pool_release(&pool);
    }
}

static void failures_are_not_called_convergence(void **unused) {
    (void)unused;
    for (size_t m = 0; m < COUNT_OF(methods); m++) {
        Trial trial;
        trial_solve(&trial, methods[m], (Task){"x + y^2", .init = "x=1,y=0"});
        assert_int_equal(trial.step.verdict, VERDICT_STALLED);
        assert_string_equal(trial.step.reason, "the objective falls without limit");
        pool_release(&trial.pool);

        trial_define(&trial, methods[m], (Task){"x + sqrt(y)", .init = "x=1,y=0"});
        trial_create(&trial);
        assert_false(trial.method->start(trial.solver, &trial.error));
        assert_says(&trial.error, "the derivative by y is not finite at the start");
        pool_release(&trial.pool);
    }
}

static void a_matrix_that_cannot_fit_is_refused(void **unused) {
    (void)unused;
    Error error = {0};
    assert_true(method_fits(method_find("newton"), 100, 4, &error));
    assert_true(method_fits(method_find("newton-cg"), 10000000, 1, &error));
    assert_false(method_fits(method_find("newton"), 10000000, 1, &error));
    assert_says(&error, "newton-cg");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hard_cases_converge),
        cmocka_unit_test(bounds_hold_and_bind),
        cmocka_unit_test(random_boxed_quadratics_converge),
        cmocka_unit_test(a_looser_tolerance_is_met_sooner),
        cmocka_unit_test(newton_leaves_saddles_and_bears_flat_directions),
        cmocka_unit_test(a_start_at_the_minimum_converges),
        cmocka_unit_test(failures_are_not_called_convergence),
        cmocka_unit_test(a_matrix_that_cannot_fit_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
