/* Limited-memory BFGS (Liu and Nocedal, 1989). Its pairs correct the objective's own estimate of
 * the curvature where there is one, and else a diagonal that learns the parameters' scales. */
#include "optim/linalg/vector.h"
#include "optim/quasi_newton/quasi_newton.h"
#include "optim/step/bounds.h"
#include "optim/stop/scale_check.h"

static const double FAR = 0.01; /* a relative fall in J */
/* Of J. While the gap is wider, a step's gain stands well clear of single precision's rounding. */
static const double ROUGH_GAP = 1e-7;
enum { MOST_ROUGH_TRIALS = 5 }; /* a search that needs more may be misled by that rounding */

typedef struct {
    QuasiNewton base;
    double estimated_value; /* J where the preconditioner was last refreshed */
    int64_t rough;          /* the point's evaluation may be, and so may the next */
    LineSearch *search;
    ScaleCheck check; /* unused with a preconditioner, which knows the scales */
    double *direction, gap;
} Lbfgs;

static void *create(const Solve *solve, Error *error) {
    Lbfgs *self = pool_object(solve->pool, sizeof *self, error);
    if (!self)
        return NULL;
    self->search = line_search_create(solve->objective, solve->pool);
    self->direction = POOL_NEW(solve->pool, double, solve->objective->size);
    quasi_newton_register(&self->base, solve, "lbfgs");
    state_real(solve->state, "lbfgs/estimated_value", &self->estimated_value);
    if (solve->objective->offers & OFFERS_ROUGH) {
        state_integer(solve->state, "lbfgs/rough", &self->rough);
        state_allow_missing(solve->state);
    }
    if (!self->base.preconditioner.estimator)
        scale_check_register(&self->check, solve, "lbfgs", self->search);
    return pool_ok(solve->pool, error) ? self : NULL;
}

static bool start(void *method, Error *error) {
    Lbfgs *self = method;
    if (!quasi_newton_start(&self->base, error))
        return false;
    self->estimated_value = self->base.point.value;
    self->rough =
        self->base.preconditioner.estimator && self->base.objective->offers & OFFERS_ROUGH;
    scale_check_start(&self->check);
    return true;
}

static void find_direction(Lbfgs *self) {
    self->gap = secants_direction(&self->base.secants, self->direction);
    self->base.has_direction = true;
}

static void learn(Lbfgs *self, const Line *line) {
    secants_add(&self->base.secants, line->previous, &self->base.point);
    find_direction(self);
}

static bool refresh(Lbfgs *self, Error *error) {
    QuasiNewton *base = &self->base;
    bool renewed;
    if (!quasi_newton_refresh(base, &renewed, error))
        return false;
    if (!renewed)
        return true;
    /* Pairs from far away would spoil new matrices, but know more than mere scales. */
    if (base->preconditioner.estimation.kind != ESTIMATE_SCALES &&
        self->estimated_value - base->point.value > FAR * fabs(base->point.value))
        secants_clear(&base->secants);
    self->estimated_value = base->point.value;
    return true;
}

static bool search_line(Lbfgs *self, Line *line, Error *error) {
    QuasiNewton *base = &self->base;
    if (!base->has_direction)
        find_direction(self);
    self->rough &= self->gap > fmax(ROUGH_GAP * fabs(base->point.value),
                                    convergence_target(&base->test, base->point.value));
    *line =
        (Line){.direction = self->direction, .length = 1, .flatness = 0.9, .rough = self->rough};
    if (isnan(self->gap)) {
        line->length = line_first_length(base->objective->size, &base->point, self->direction, 1);
        line->flatness = 0.5;
    }
    bool sound = line_search(self->search, &base->point, line, error);
    base->preconditioner.passes += line->trials;
    return sound;
}

/* Where rough evaluations mislead a search, all that they have taught is forgotten. */
static bool search_soundly(Lbfgs *self, Line *line, Error *error) {
    bool was_rough = self->rough;
    if (!search_line(self, line, error))
        return false;
    if (!was_rough || (line->length > 0 && line->trials <= MOST_ROUGH_TRIALS))
        return true;
    self->rough = false;
    return quasi_newton_start(&self->base, error) && refresh(self, error) &&
           search_line(self, line, error);
}

static bool advance(Lbfgs *self, Step *step, Error *error) {
    size_t size = self->base.objective->size;
    Line line;
    if (!search_soundly(self, &line, error))
        return false;
    step->value = self->base.point.value;
    step->step_norm = line.step_norm;
    step->rate = line.length;
    if (line.length > 0) {
        scale_check_note(&self->check, line.previous, &self->base.point);
        learn(self, &line);
        Progress progress = {self->base.point.value, line.gain, self->gap,
                             isnan(self->gap) ? NULL : self->direction,
                             self->rough ? NULL : self->base.point.gradient};
        convergence_judge(&self->base.test, &progress, step);
        return true;
    }
    if (isnan(self->gap)) { /* it may have started at the minimum */
        vector_scale(size, line.bottom, self->direction, self->direction);
        self->gap = -vector_dot(size, self->base.point.gradient, self->direction) / 2;
        self->base.has_direction = false;
    }
    convergence_stuck(&self->base.test,
                      &(Progress){self->base.point.value, NAN, self->gap, .move = self->direction},
                      step);
    return true;
}

static bool take_step(void *method, Step *step, Error *error) {
    Lbfgs *self = method;
    if (!refresh(self, error) || !advance(self, step, error) ||
        (quasi_newton_retries(&self->base, step) && !advance(self, step, error)))
        return false;
    Line line;
    if (!scale_check(&self->check, &self->base.test, &self->base.point, step, &line, error))
        return false;
    if (line.length > 0)
        learn(self, &line);
    step->gradient_norm =
        bounds_gradient_norm(self->base.objective, self->base.point.x, self->base.point.gradient);
    return true;
}

const Method lbfgs_method = {.name = "lbfgs",
                             .summary = "quasi-Newton with a limited memory",
                             .order = 2,
                             .needs = OFFERS_GRADIENT,
                             .create = create,
                             .start = start,
                             .step = take_step};
