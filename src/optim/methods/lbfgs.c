/* Limited-memory BFGS (Liu and Nocedal, 1989). Its pairs correct the objective's own estimate of
 * the curvature where there is one, and else a diagonal that learns the parameters' scales. */
#include "optim/bounds.h"
#include "optim/secants.h"
#include "optim/second_look.h"
#include "optim/vector.h"

static const double FAR = 0.01; /* a relative fall in J */

typedef struct {
    Objective *objective;
    Point point;
    Preconditioner preconditioner;
    double estimated_value; /* J where it was last refreshed */
    Secants secants;
    LineSearch *search;
    Convergence test;
    SecondLook look; /* unused with a preconditioner, which knows the scales */
    /* The end of a step needs the next direction to judge by. A resumed run works it out again. */
    bool aimed;
    double *direction, gap;
} Lbfgs;

static void *create(const Solve *solve, Error *error) {
    Lbfgs *self = pool_object(solve->pool, sizeof *self, error);
    if (!self)
        return NULL;
    self->objective = solve->objective;
    self->search = line_search_create(solve->objective, solve->pool);
    self->direction = POOL_NEW(solve->pool, double, solve->objective->size);
    point_register(&self->point, solve, "lbfgs");
    preconditioner_register(&self->preconditioner, solve, "lbfgs");
    state_real(solve->state, "lbfgs/estimated_value", &self->estimated_value);
    secants_register(&self->secants, solve, "lbfgs", &self->point, &self->preconditioner);
    convergence_register(&self->test, solve, "lbfgs", EVIDENCE_SECANTS);
    if (!self->preconditioner.offered)
        second_look_register(&self->look, solve, "lbfgs", self->search);
    return pool_ok(solve->pool, error) ? self : NULL;
}

static bool start(void *method, Error *error) {
    Lbfgs *self = method;
    if (!point_start(self->objective, &self->point, error))
        return false;
    self->aimed = false;
    self->estimated_value = self->point.value;
    preconditioner_start(&self->preconditioner);
    secants_clear(&self->secants);
    convergence_start(&self->test, self->point.value);
    second_look_start(&self->look);
    return true;
}

static void aim(Lbfgs *self) {
    self->gap = secants_direction(&self->secants, self->direction);
    self->aimed = true;
}

static void learn(Lbfgs *self, const Line *line) {
    secants_add(&self->secants, line->previous, &self->point);
    aim(self);
}

static bool advance(Lbfgs *self, Step *step, Error *error) {
    size_t size = self->objective->size;
    Line line = {.direction = self->direction, .length = 1, .flatness = 0.9};
    if (isnan(self->gap)) {
        line.length = line_first_length(size, &self->point, self->direction, 1);
        line.flatness = 0.5;
    }
    if (!line_search(self->search, &self->point, &line, error))
        return false;
    self->preconditioner.passes += line.trials;
    step->value = self->point.value;
    step->step_norm = line.step_norm;
    step->rate = line.length;
    if (line.length > 0) {
        second_look_note(&self->look, line.previous, &self->point);
        learn(self, &line);
        Progress progress = {self->point.value, line.gain, self->gap,
                             isnan(self->gap) ? NULL : self->direction};
        convergence_judge(&self->test, &progress, step);
        return true;
    }
    if (isnan(self->gap)) { /* it may have started at the minimum */
        vector_scale(size, line.bottom, self->direction, self->direction);
        self->gap = -vector_dot(size, self->point.gradient, self->direction) / 2;
        self->aimed = false;
    }
    convergence_stuck(&self->test, &(Progress){self->point.value, NAN, self->gap, self->direction},
                      step);
    return true;
}

static bool take_step(void *method, Step *step, Error *error) {
    Lbfgs *self = method;
    if (preconditioner_is_stale(&self->preconditioner)) {
        /* Pairs from far away would spoil the new estimate. */
        if (self->estimated_value - self->point.value > FAR * fabs(self->point.value))
            secants_clear(&self->secants);
        self->estimated_value = self->point.value;
        self->aimed = false;
    }
    if (!preconditioner_refresh(&self->preconditioner, self->point.x, error))
        return false;
    if (!self->aimed)
        aim(self);
    if (!advance(self, step, error))
        return false;
    if (step->unmoved && step->verdict == VERDICT_STALLED && self->secants.count) {
        secants_clear(&self->secants); /* the memory may be to blame */
        aim(self);
        convergence_reopen(&self->test, step);
        if (!advance(self, step, error))
            return false;
    }
    Line line;
    if (!second_look(&self->look, &self->test, &self->point, step, &line, error))
        return false;
    if (line.length > 0)
        learn(self, &line);
    step->gradient_norm =
        bounds_gradient_norm(self->objective, self->point.x, self->point.gradient);
    return true;
}

const Method lbfgs_method = {.name = "lbfgs",
                             .summary = "quasi-Newton with a limited memory",
                             .order = 2,
                             .needs = OFFERS_GRADIENT,
                             .create = create,
                             .start = start,
                             .step = take_step};
