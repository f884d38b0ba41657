/* A proximal Newton-type method (Lee, Sun and Saunders, 2014). Each step minimises a quadratic
 * model of the smooth part of J together with the l1 term and the bounds, and backs off towards x
 * until J falls. The model's matrix is the objective's estimate of its curvature, corrected as in
 * L-BFGS. */
#include "optim/bounds.h"
#include "optim/convergence.h"
#include "optim/face_search.h"
#include "optim/proximal.h"
#include "optim/vector.h"

enum { MOST_TRIALS = 60 };

typedef struct {
    Objective *objective;
    Point point, trial;
    Preconditioner preconditioner;
    Secants secants;
    SecantMatrix matrix;
    FaceSearch *search;
    Convergence test;
    /* The end of a step needs the next target to judge by. A resumed run works it out again. */
    bool aimed;
    double *target, *move;
    ModelFall fall;
} ProxNewton;

static void *create(const Solve *solve, Error *error) {
    ProxNewton *self = pool_object(solve->pool, sizeof *self, error);
    if (!self)
        return NULL;
    size_t size = solve->objective->size;
    *self = (ProxNewton){solve->objective, .trial = point_create(size, solve->pool),
                         .target = POOL_NEW(solve->pool, double, size),
                         .move = POOL_NEW(solve->pool, double, size)};
    point_register(&self->point, solve, "prox-newton");
    preconditioner_register(&self->preconditioner, solve, "prox-newton");
    secants_register(&self->secants, solve, "prox-newton", &self->point, &self->preconditioner);
    self->secants.free.mask = NULL; /* the model covers the parameters at their bounds too */
    self->matrix = secant_matrix_create(&self->secants, solve->pool);
    self->search = face_search_create(solve->objective, &self->matrix, solve->pool);
    convergence_register(&self->test, solve, "prox-newton", EVIDENCE_SECANTS);
    return pool_ok(solve->pool, error) ? self : NULL;
}

static bool start(void *method, Error *error) {
    ProxNewton *self = method;
    if (!point_start(self->objective, &self->point, error))
        return false;
    self->aimed = false;
    preconditioner_start(&self->preconditioner);
    secants_clear(&self->secants);
    convergence_start(&self->test, proximal_value(self->objective, &self->point));
    return true;
}

static void aim(ProxNewton *self) {
    secant_matrix_update(&self->matrix);
    self->fall = face_search(self->search, &self->point, self->target);
    vector_add(self->objective->size, self->target, -1, self->point.x, self->move);
    self->aimed = true;
}

/* Leaves the accepted point in self->trial, or gives a length of 0. */
static bool back_off(ProxNewton *self, double *length, double *gain, Error *error) {
    Objective *objective = self->objective;
    *length = 1;
    vector_copy(objective->size, self->target, self->trial.x);
    for (int trial = 0; trial < MOST_TRIALS; trial++) {
        if (vector_distance(objective->size, self->trial.x, self->point.x) == 0)
            break;
        if (!point_evaluate(objective, &self->trial, error))
            return false;
        self->preconditioner.passes++;
        *gain = proximal_gain(objective, &self->point, &self->trial);
        double promise =
            2 * *length * self->fall.reached; /* about what the slope at x would give */
        if (*gain > 1e-4 * promise)
            return true;
        *length *= fmax(promise / (promise - *gain) / 2, 0.05);
        bounds_move(objective, self->point.x, *length, self->move, self->trial.x);
    }
    *length = 0;
    return true;
}

static bool advance(ProxNewton *self, Step *step, Error *error) {
    Objective *objective = self->objective;
    double gain = NAN;
    if (!back_off(self, &step->rate, &gain, error))
        return false;
    step->step_norm = step->rate * vector_norm(objective->size, self->move);
    if (step->rate > 0) {
        secants_add(&self->secants, &self->point, &self->trial);
        point_copy(objective->size, &self->trial, &self->point);
        aim(self);
    }
    step->value = proximal_value(objective, &self->point);
    step->gradient_norm = proximal_gradient_norm(objective, &self->point);
    bool has_scale = self->secants.count || self->preconditioner.offered;
    double gap = has_scale || step->gradient_norm == 0 ? self->fall.reached + self->fall.left : NAN;
    bool solved = has_scale && self->fall.left <= self->fall.reached;
    Progress progress = {step->value, gain, gap, solved ? self->move : NULL};
    if (step->rate > 0)
        convergence_judge(&self->test, &progress, step);
    else
        convergence_stuck(&self->test, &progress, step);
    return true;
}

static bool take_step(void *method, Step *step, Error *error) {
    ProxNewton *self = method;
    self->aimed &= !preconditioner_is_stale(&self->preconditioner);
    if (!preconditioner_refresh(&self->preconditioner, self->point.x, error))
        return false;
    if (!self->aimed)
        aim(self);
    if (!advance(self, step, error))
        return false;
    if (!step->unmoved || step->verdict != VERDICT_STALLED || !self->secants.count)
        return true;
    secants_clear(&self->secants); /* the memory may be to blame */
    aim(self);
    convergence_reopen(&self->test, step);
    return advance(self, step, error);
}

const Method prox_newton_method = {.name = "prox-newton",
                                   .summary =
                                       "quasi-Newton for --l1 and --bounds, with exact zeros",
                                   .order = 2,
                                   .needs = OFFERS_GRADIENT,
                                   .traits = METHOD_L1,
                                   .create = create,
                                   .start = start,
                                   .step = take_step};
