/* Every method, in each mode that it has, carries on from its State as if it had never stopped. */
#include "unit/optim/trial.h"

enum { UPDATES = 36, BATCHED_UPDATES = 66 }; /* past a full L-BFGS memory, and a recalibration */

static void restore(const Trial *from, Trial *to) {
    const StateArray *saved = from->state.arrays;
    for (StateArray *array = to->state.arrays; array; array = array->next, saved = saved->next) {
        assert_string_equal(array->name, saved->name);
        for (const StateArray *other = array->next; other; other = other->next)
            assert_string_not_equal(array->name, other->name);
        memcpy(array->data, saved->data, array->count * element_size(array->type));
    }
    vector_copy(to->objective.size, from->x, to->x);
    objective_restore_tally(&to->objective, objective_tally(&from->objective));
    to->updates = from->updates;
}

static void assert_same(const Trial *a, const Trial *b, const char *how) {
    double left[] = {a->x[0],        a->x[1], a->x[2], a->step.value, a->objective.passes,
                     a->step.verdict};
    double right[] = {b->x[0],        b->x[1], b->x[2], b->step.value, b->objective.passes,
                      b->step.verdict};
    for (size_t i = 0; i < COUNT_OF(left); i++)
        require(left[i] == right[i] || (isnan(left[i]) && isnan(right[i])),
                "%s %s, update %d: item %zu is %.17g, not %.17g", a->method->name, how,
                (int)a->updates, i, right[i], left[i]);
}

/* The second run is rebuilt before each of its steps. */
static void check_resuming(const char *method, Task task) {
    Trial unbroken, launches[2];
    trial_define(&unbroken, method, task);
    trial_start(&unbroken);
    trial_define(&launches[0], method, task);
    trial_start(&launches[0]);
    size_t last = 0;
    int64_t updates = task.noise > 0 ? BATCHED_UPDATES : UPDATES;
    while (unbroken.updates < updates && unbroken.step.verdict == VERDICT_CONTINUE) {
        Trial *next = &launches[1 - last];
        trial_define(next, method, task);
        trial_create(next);
        restore(&launches[last], next);
        pool_release(&launches[last].pool);
        last = 1 - last;
        trial_run(&unbroken, unbroken.updates + 1);
        trial_run(next, next->updates + 1);
        assert_same(&unbroken, next, "resumed");
    }
    pool_release(&launches[last].pool);
    pool_release(&unbroken.pool);
}

/* Methods of order 0 may draw new random numbers after a second start. */
static void check_restarting(const char *method, Task task) {
    Trial fresh, reused;
    trial_define(&fresh, method, task);
    trial_define(&reused, method, task);
    trial_start(&reused);
    trial_run(&reused, 7);
    vector_copy(fresh.objective.size, fresh.x, reused.x);
    objective_restore_tally(&reused.objective, (Tally){0});
    reused.updates = 0;
    reused.step = (Step){0};
    assert_ok(reused.method->start(reused.solver, &reused.error), &reused.error);
    trial_start(&fresh);
    trial_run(&fresh, UPDATES);
    trial_run(&reused, UPDATES);
    if (fresh.method->order > 0)
        assert_same(&fresh, &reused, "restarted");
    pool_release(&fresh.pool);
    pool_release(&reused.pool);
}

static void every_method_resumes_and_restarts(void **unused) {
    (void)unused;
    enum { BOUNDED = 1, L1 = 2, RATE = 4, BATCHED = 8, PRECONDITIONED = 16, MODES = 32 };
    static const double lower[] = {-1, -9, 0.5}, upper[] = {9, 9, 9}, l1[] = {0.1, 0, 2};
    for (const Method *const *method = method_list; *method; method++) {
        int modes_run = 0;
        for (int mode = 0; mode < MODES; mode++) {
            if (mode & PRECONDITIONED &&
                ((*method)->order < 2 || (*method)->traits & METHOD_DESCENDS))
                continue;
            Task task = {"cosh(a-b) + (a+2*c-1)^4 + (a^2 + 3*b^2 + c^2)/8 + exp(b+c)",
                         "a=3,b=-2,c=1",
                         .lower = mode & BOUNDED ? lower : NULL,
                         .upper = mode & BOUNDED ? upper : NULL,
                         .l1 = mode & L1 ? l1 : NULL,
                         .lr = mode & RATE ? 1e-3 : 0,
                         .noise = mode & BATCHED ? 0.1 : 0,
                         .preconditioned = mode & PRECONDITIONED};
            Trial probe;
            trial_define(&probe, (*method)->name, task);
            if (method_suits(*method, &probe.objective, &probe.error)) {
                check_resuming((*method)->name, task);
                check_restarting((*method)->name, task);
                modes_run++;
            }
            pool_release(&probe.pool);
        }
        require(modes_run, "%s suits none of the tasks", (*method)->name);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_method_resumes_and_restarts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
