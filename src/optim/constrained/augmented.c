/* The method of multipliers, with the safeguards of Birgin and Martínez ("Practical augmented
 * Lagrangian methods for constrained optimization", 2014). A stage minimises L; then each
 * multiplier becomes its pull, and the stiffness rises unless the constraints' error fell well.
 * A step is one step of the inner method. */
#include "optim/constrained/augmented.h"

#include "optim/bounds.h"
#include "optim/constrained/gauge.h"
#include "optim/constrained/lagrangian.h"
#include "optim/nested.h"
#include "optim/vector.h"

/* Of a constraint, relative to the size of its terms. */
static const double WANTED_ERROR = 1e-10, WANTED_OF_VALUES_ALONE = 1e-8, ACCEPTED_ERROR = 1e-6;
/* A rate that is not searched for stays stable only below about 1 / stiffness. */
static const double MOST_RATE_TIMES_STIFFNESS = 0.3;

/* Counts of stages in which the error did not fall. */
enum { STUCK_TO_ACCEPT = 2, STUCK_TO_RESTORE = 3, STUCK_TO_REFUSE = 6, STUCK_TO_GIVE_UP = 12 };
enum { BATCHED_STAGE = 50, PACED_STAGE = 200, LONGEST_STAGE = 2000 };

typedef struct {
    Method base;
    const Method *inner;
    const ConstraintSet *set;
} AugmentedMethod;

typedef struct {
    const Solve *solve;
    const ConstraintSet *set;
    Lagrangian lagrangian;
    Gauge gauge;
    Nested inner;
    bool paced;         /* the inner method keeps to a rate, and so the stiffness has a limit */
    double *x, *anchor; /* the anchor is x at the stage's beginning */
    double stiffness;   /* of a constraint of steepness 1 */
    double error;       /* the least after any stage */
    int64_t steps, stuck, solved;
} Augmented;

static void *create(const Solve *solve, Error *error) {
    const AugmentedMethod *method = (const AugmentedMethod *)solve->method;
    Augmented *self = pool_object(solve->pool, sizeof *self, error);
    if (!self)
        return NULL;
    State *state = solve->state;
    size_t count = method->set->count;
    *self = (Augmented){
        .solve = solve,
        .set = method->set,
        .paced = method->inner->traits & METHOD_BATCHES &&
                 (solve->objective->batched || !isnan(solve->settings->lr)),
        .x = solve->x,
        .anchor = state_add(state, "constraints/anchor", ELEMENT_F64, solve->objective->size),
        .gauge = gauge_register(method->set, state)};
    lagrangian_init(&self->lagrangian, solve->objective, self->set, solve->pool);
    state_bind(state, "constraints/multipliers", ELEMENT_F64, count, self->lagrangian.multipliers);
    state_bind(state, "constraints/stiffnesses", ELEMENT_F64, count, self->lagrangian.stiffness);
    state_real(state, "constraints/stiffness", &self->stiffness);
    state_real(state, "constraints/error", &self->error);
    state_integer(state, "constraints/steps", &self->steps);
    state_integer(state, "constraints/stuck", &self->stuck);
    state_integer(state, "constraints/solved", &self->solved);
    nested_create(&self->inner, solve, "constraints", method->inner, &self->lagrangian.base, state,
                  error);
    return self->inner.solver ? self : NULL;
}

static void set_stiffness(Augmented *self, double stiffness, double rate) {
    if (self->paced && rate > 0)
        stiffness = fmin(stiffness, MOST_RATE_TIMES_STIFFNESS / rate);
    self->stiffness = stiffness;
    for (size_t j = 0; j < self->set->count; j++)
        self->lagrangian.stiffness[j] =
            stiffness / self->gauge.steepness[j] / self->gauge.steepness[j];
}

static bool begin_stage(Augmented *self, bool restart, Error *error) {
    vector_copy(self->set->size, self->x, self->anchor);
    self->steps = 0;
    return !restart || nested_start(&self->inner, error);
}

static bool start(void *context, Error *error) {
    Augmented *self = context;
    Objective *plain = self->solve->objective;
    double value;
    bounds_project(plain, self->x);
    Tally tally = objective_tally(plain);
    if (!gauge_start(&self->gauge, self->x, error) ||
        !objective_value(plain, self->x, &value, error) ||
        !objective_check_start(plain, value, NULL, error))
        return false;
    objective_restore_tally(&self->lagrangian.base,
                            plain->batched ? tally : objective_tally(plain));
    /* The penalty outweighs J at about a distance of x's own size. */
    double length = fmax(gauge_size(&self->gauge, self->x), gauge_distance(&self->gauge, self->x));
    set_stiffness(self, 20 * (value == 0 ? 1 : fmax(fabs(value), 1e-4)) / length / length,
                  self->solve->settings->lr);
    vector_zero(self->set->count, self->lagrangian.multipliers);
    self->error = INFINITY;
    self->stuck = self->solved = 0;
    return begin_stage(self, true, error);
}

static void conclude(Step *step, Verdict verdict, const char *reason) {
    step->verdict = verdict;
    step->reason = reason;
}

/* Asks the constraints alone whether they can be met, and may go on from where they are. */
static void get_unstuck(Augmented *self, Step *step) {
    vector_copy(self->set->size, self->x, self->anchor);
    if (!constraints_restore(self->set, self->solve->objective, self->anchor,
                             self->gauge.gradient)) {
        if (self->stuck >= STUCK_TO_REFUSE)
            conclude(step, VERDICT_STALLED,
                     "the problem is infeasible: no point was found that meets all constraints");
    } else if (!self->paced && self->stuck >= STUCK_TO_GIVE_UP) {
        conclude(step, VERDICT_STALLED, "the constraints could not be met to the tolerance");
    } else if (!self->paced && self->stuck == STUCK_TO_RESTORE) {
        vector_copy(self->set->size, self->anchor, self->x);
    }
}

static void update_multipliers(Augmented *self) {
    for (size_t j = 0; j < self->set->count; j++)
        self->lagrangian.multipliers[j] =
            lagrangian_pull(&self->lagrangian, j, constraint_value(self->set, j, self->x));
}

/* `inner` is the stage's last step, and has no verdict if the stage ran out of steps. */
static bool end_stage(Augmented *self, const Step *inner, Step *step, Error *error) {
    update_multipliers(self);
    double now = gauge_error(&self->gauge, self->x, self->lagrangian.multipliers),
           before = self->error;
    double wanted = self->inner.solve.method->order ? WANTED_ERROR : WANTED_OF_VALUES_ALONE;
    bool ended = inner->verdict != VERDICT_CONTINUE;
    /* A stage that creeps along the constraints without end is too stiff. */
    bool crawled = !ended && !self->paced && now < 1e-3;
    self->error = crawled ? INFINITY : fmin(now, before);
    self->stuck = crawled || now < 0.9 * before ? 0 : self->stuck + 1;
    /* A stiff last stage may stall on rounding, where the one before converged. */
    self->solved = inner->verdict == VERDICT_CONVERGED || (self->solved && before < 1e-4);
    bool met = now <= fmax(wanted, fmin(self->solve->tol, ACCEPTED_ERROR)) ||
               (now <= ACCEPTED_ERROR && self->stuck >= STUCK_TO_ACCEPT);
    if (met && ended && self->solved)
        conclude(step, VERDICT_CONVERGED, "the constraints hold, at a minimum of the objective");
    else if (met && ended)
        conclude(step, inner->verdict, inner->reason);
    else if (!met && self->stuck >= STUCK_TO_RESTORE)
        get_unstuck(self, step);
    if (step->verdict != VERDICT_CONTINUE)
        return true;
    if (crawled)
        self->stiffness /= 10;
    else if (!met && now > 0.25 * before && !self->solve->objective->batched)
        self->stiffness *= self->stuck > 1 ? 30 : 5;
    gauge_measure_steepness(&self->gauge, self->x);
    set_stiffness(self, self->stiffness, inner->rate / inner->schedule);
    return begin_stage(self, ended || !self->paced, error);
}

/* Outside the constraints J may fall faster than the penalty rises. And from far outside them, the
 * next multipliers would throw x past the minimum. */
static bool has_run_away(const Augmented *self, bool stage_ends) {
    double allowed = (stage_ends ? 0.3 : 100) * gauge_size(&self->gauge, self->anchor) +
                     (1 + (double)self->set->count) * gauge_distance(&self->gauge, self->anchor);
    return !self->paced && gauge_distance(&self->gauge, self->x) > allowed &&
           gauge_error(&self->gauge, self->x, NULL) > 0.03 && self->stiffness < 1e100;
}

static bool follow_up(Augmented *self, const Step *inner, Step *step, Error *error) {
    int64_t longest = self->solve->objective->batched ? BATCHED_STAGE
                      : self->paced                   ? PACED_STAGE
                                                      : LONGEST_STAGE;
    set_stiffness(self, self->stiffness, inner->rate / inner->schedule);
    bool ends = inner->verdict != VERDICT_CONTINUE || ++self->steps >= longest;
    if (has_run_away(self, ends)) {
        vector_copy(self->set->size, self->anchor, self->x);
        set_stiffness(self, 10 * self->stiffness, NAN);
        return begin_stage(self, true, error);
    }
    return !ends || end_stage(self, inner, step, error);
}

static bool take_step(void *context, Step *step, Error *error) {
    Augmented *self = context;
    Objective *plain = self->solve->objective, *lagrangian = &self->lagrangian.base;
    Step inner;
    objective_restore_tally(lagrangian, objective_tally(plain));
    /* A method that keeps to a rate gives its value from before the step. */
    double penalty = self->paced ? lagrangian_penalty(&self->lagrangian, self->x) : NAN;
    if (!nested_step(&self->inner, step->schedule, &inner, error))
        return false;
    step->value =
        inner.value - (self->paced ? penalty : lagrangian_penalty(&self->lagrangian, self->x));
    step->gradient_norm = inner.gradient_norm;
    step->step_norm = inner.step_norm;
    step->rate = inner.rate;
    bool ok = !isfinite(inner.value) || follow_up(self, &inner, step, error);
    step->unmoved = inner.unmoved && step->verdict != VERDICT_CONTINUE;
    objective_restore_tally(plain, objective_tally(lagrangian));
    return ok;
}

double augmented_violation(const void *solver) {
    const Augmented *self = solver;
    double error = gauge_error(&self->gauge, self->x, NULL);
    return error > ACCEPTED_ERROR ? error : 0;
}

static void describe(void *context, json_t *summary) {
    const Augmented *self = context;
    json_t *items = json_array();
    double violation = 0;
    for (size_t j = 0; j < self->set->count; j++) {
        const Constraint *constraint = &self->set->items[j];
        double value = constraint_value(self->set, j, self->x);
        double multiplier = self->lagrangian.multipliers[j];
        violation = fmax(violation, fabs(constraint_excess(self->set, j, value)));
        json_array_append_new(items, json_pack("{s:o, s:o, s:b, s:o}", "constraint",
                                               json_text(constraint->text), "value",
                                               json_finite(value), "active",
                                               constraint->equality || multiplier > 0 || value >= 0,
                                               "multiplier", json_finite(multiplier)));
    }
    json_object_set_new(summary, "constraints",
                        json_pack("{s:o, s:b, s:o}", "violation", json_finite(violation), "met",
                                  augmented_violation(self) == 0, "items", items));
}

const Method *augmented_method(const Method *inner, const ConstraintSet *set, Pool *pool,
                               Error *error) {
    AugmentedMethod *self = pool_object(pool, sizeof *self, error);
    if (!self)
        return NULL;
    *self = (AugmentedMethod){*inner, inner, set};
    self->base.traits &= ~(unsigned)(METHOD_ELEMENTWISE | METHOD_DESCENDS);
    self->base.create = create;
    self->base.start = start;
    self->base.step = take_step;
    self->base.describe = describe;
    return &self->base;
}
