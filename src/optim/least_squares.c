#include "optim/least_squares.h"

#include "optim/bounds.h"
#include "optim/sample_fit.h"
#include "optim/vector.h"

#include <float.h>

/* Sizes up to which: the matrix adds little to the cost of a pass; the factor is cheap enough to
 * use at the first doubt; and its singular values are affordable in every step. */
enum { EAGER_SIZE = 16, CHEAP_FACTOR_SIZE = 64, FACTOR_SIZE = 400 };

static const double NEAR_MINIMUM = 1e-4;      /* the gap, of J, from which the digits matter */
static const double SETTLED_MOVE = 1e-12;     /* of each parameter */
static const double DOUBTFUL_CONDITION = 1e3; /* rounding may move a parameter by more than that */
static const double CONTRACTION = 0.95;       /* of the gap, in a step of refinement */

static bool can_factor(const Objective *objective) {
    return objective->offers & OFFERS_FACTOR &&
           (objective->size <= FACTOR_SIZE || objective->quadratic);
}

static size_t matrix_count(const Objective *objective) {
    return (objective->size + 1) * (objective->size + 1);
}

static void register_state(LeastSquares *fit) {
    const Solve *solve = fit->solve;
    const char *name = fit->rule->name;
    State *state = solve->state;
    point_register(&fit->point, solve, name);
    convergence_register(&fit->test, solve, name, EVIDENCE_CURVATURE);
    fit->matrix = state_add(state, state_name(solve, name, "matrix"), ELEMENT_F64,
                            matrix_count(fit->objective));
    fit->scale =
        state_add(state, state_name(solve, name, "scale"), ELEMENT_F64, fit->objective->size);
    state_integer(state, state_name(solve, name, "factored"), &fit->factored);
    state_integer(state, state_name(solve, name, "extended"), &fit->extended);
    state_integer(state, state_name(solve, name, "steps"), &fit->steps);
    state_real(state, state_name(solve, name, "damping"), &fit->damping);
}

void *least_squares_create(const Solve *solve, const StepRule *rule, Error *error) {
    Objective *objective = solve->objective;
    Pool *pool = solve->pool;
    size_t size = objective->size;
    LeastSquares *fit = pool_object(pool, rule->bytes, error);
    if (!fit)
        return NULL;
    *fit = (LeastSquares){.solve = solve,
                          .objective = objective,
                          .rule = rule,
                          .system = normal_create(size, can_factor(objective), pool),
                          .move = POOL_NEW(pool, double, size),
                          .trial = point_create(size, pool),
                          .origin = POOL_NEW(pool, double, size),
                          .spare = POOL_NEW(pool, double, size),
                          .sample = sample_fit_create(solve, rule, error)};
    if (size <= EAGER_SIZE && !objective->quadratic)
        fit->trial_matrix = POOL_NEW(pool, double, matrix_count(objective));
    register_state(fit);
    rule->prepare(fit);
    return pool_ok(pool, error) && !error_is_set(error) ? fit : NULL;
}

static bool evaluate(LeastSquares *fit, Point *point, double *matrix, Error *error) {
    Evaluation evaluation = {.gradient = point->gradient,
                             .curvature = matrix ? least_squares_form(fit) : CURVATURE_NONE,
                             .matrix = matrix,
                             .extended = fit->extended};
    bool ok = fit->objective->ops->evaluate(fit->objective, point->x, &evaluation, error);
    point->value = evaluation.value;
    return ok;
}

bool least_squares_try(LeastSquares *fit, Error *error) {
    size_t size = fit->objective->size;
    fit->trial.value = NAN;
    if (vector_is_finite(size, fit->trial.x) &&
        !evaluate(fit, &fit->trial, fit->trial_matrix, error))
        return false;
    if (!vector_is_finite(size, fit->trial.gradient) ||
        (fit->trial_matrix && !vector_is_finite(size * size, fit->trial_matrix)))
        fit->trial.value = NAN;
    return true;
}

bool least_squares_arrive(LeastSquares *fit, bool ready, Error *error) {
    fit->assessed = false;
    if (ready && fit->trial_matrix)
        vector_copy(matrix_count(fit->objective), fit->trial_matrix, fit->matrix);
    else if (!fit->objective->quadratic)
        return evaluate(fit, &fit->point, fit->matrix, error);
    return true;
}

static void solve_on_free_set(LeastSquares *fit, double damping, double *direction) {
    NormalSystem *system = &fit->system;
    normal_decompose(system, damping, fit->scale);
    normal_solve(system, fit->point.gradient, direction);
    vector_scale(system->size, -1, direction, direction);
}

static void choose_free_set(LeastSquares *fit) {
    NormalSystem *system = &fit->system;
    system->count = 0;
    for (size_t i = 0; i < system->size; i++)
        if (system->norms[i] >= DBL_MIN &&
            bounds_is_free(fit->objective, i, fit->point.x, fit->point.gradient))
            system->free[system->count++] = i;
}

/* Holds the parameters that the step would push out through a bound that they are on. */
static void respect_bounds(LeastSquares *fit, double damping, double *direction) {
    NormalSystem *system = &fit->system;
    for (;;) {
        size_t kept = 0;
        for (size_t k = 0; k < system->count; k++) {
            size_t i = system->free[k];
            if (!bounds_block(fit->objective, i, fit->point.x[i], direction[i]))
                system->free[kept++] = i;
        }
        if (kept == system->count)
            return;
        system->count = kept;
        solve_on_free_set(fit, damping, direction);
    }
}

void least_squares_direction(LeastSquares *fit, double damping, double *direction) {
    choose_free_set(fit);
    solve_on_free_set(fit, damping, direction);
    respect_bounds(fit, damping, direction);
}

/* What a vector of parameters does to the residuals, if nothing cancels. It may be `spare`. */
static double effect_of(LeastSquares *fit, const double *vector) {
    vector_multiply(fit->objective->size, fit->system.norms, vector, fit->spare);
    return vector_norm(fit->objective->size, fit->spare);
}

/* A residual is only as exact as the largest terms of the model, which may cancel. */
static void estimate_noise(LeastSquares *fit) {
    const NormalSystem *system = &fit->system;
    double value = fabs(fit->point.value);
    double residual_noise = 2 * DBL_EPSILON * effect_of(fit, fit->point.x);
    double amplified = isfinite(system->condition) ? DBL_EPSILON * system->condition : 0;
    fit->grain = residual_noise * residual_noise;
    fit->noise = rounding_noise(value) + residual_noise * sqrt(2 * value) + fit->grain +
                 amplified * amplified * value;
}

static bool wants_factor(const LeastSquares *fit) {
    const Objective *objective = fit->objective;
    bool near = fit->gap <= fmax(NEAR_MINIMUM, fit->solve->tol) * fabs(fit->point.value);
    return !fit->factored && isinf(fit->system.condition) && can_factor(objective) &&
           (near || objective->quadratic || objective->size <= CHEAP_FACTOR_SIZE);
}

/* It depends on the saved state alone, and changes nothing when it is repeated. */
static bool assess(LeastSquares *fit, Error *error) {
    NormalSystem *system = &fit->system;
    if (fit->assessed)
        return true;
    if (!normal_set_matrix(system, least_squares_form(fit), fit->matrix))
        return fail(error, "the derivatives are too large to square; choose another --init, or "
                           "rescale the columns");
    for (size_t i = 0; i < system->size; i++)
        fit->scale[i] = fmax(fit->scale[i], system->norms[i]);
    least_squares_direction(fit, 0, fit->move);
    fit->gap = fabs(vector_dot(system->size, fit->point.gradient, fit->move)) / 2;
    if (wants_factor(fit)) {
        fit->factored = true;
        return evaluate(fit, &fit->point, fit->matrix, error) && assess(fit, error);
    }
    estimate_noise(fit);
    fit->assessed = true;
    return true;
}

bool least_squares_start(void *self, Error *error) {
    LeastSquares *fit = self;
    fit->factored = fit->extended = fit->steps = 0;
    fit->damping = 0;
    fit->assessed = false;
    vector_zero(fit->objective->size, fit->scale);
    vector_zero(matrix_count(fit->objective), fit->matrix);
    bounds_project(fit->objective, fit->point.x);
    if (!evaluate(fit, &fit->point, fit->matrix, error) ||
        !objective_check_start(fit->objective, fit->point.value, fit->point.gradient, error))
        return false;
    convergence_start(&fit->test, fit->point.value);
    return assess(fit, error);
}

static bool is_settled(const LeastSquares *fit) {
    for (size_t i = 0; i < fit->objective->size; i++)
        if (!(fabs(fit->move[i]) <= SETTLED_MOVE * fabs(fit->point.x[i])))
            return false;
    return true;
}

/* Within the grain, the gap no longer shows an error along a narrow valley, but the move does. */
static bool trial_is_nearer(LeastSquares *fit) {
    double move = effect_of(fit, fit->move);
    normal_solve(&fit->system, fit->trial.gradient, fit->spare);
    double gap = vector_dot(fit->objective->size, fit->trial.gradient, fit->spare) / 2;
    if (fit->gap > fit->grain)
        return gap < CONTRACTION * fit->gap;
    return gap <= fit->grain && effect_of(fit, fit->spare) < CONTRACTION * move;
}

/* The matrix hardly changes over such steps, so it is kept. Where the residuals are large, a
 * whole step can overshoot, and parts of it are tried. */
static bool refine(LeastSquares *fit, bool *moved, Error *error) {
    size_t size = fit->objective->size;
    int tries = fit->gap > DBL_EPSILON * sqrt(DBL_EPSILON) * fabs(fit->point.value) ? 3 : 1;
    for (int halvings = 0; halvings < tries && !*moved && !is_settled(fit); halvings++) {
        bounds_move(fit->objective, fit->point.x, ldexp(1, -halvings), fit->move, fit->trial.x);
        if (!evaluate(fit, &fit->trial, NULL, error))
            return false;
        *moved = fit->trial.value <= fit->point.value + fit->noise && trial_is_nearer(fit);
    }
    if (*moved) {
        point_copy(size, &fit->trial, &fit->point);
        fit->assessed = false;
    }
    return true;
}

static bool jump_to_sample_fit(LeastSquares *fit, bool *moved, Error *error) {
    bool found;
    if (!sample_fit_run(fit->sample, fit->system.norms, fit->trial.x, &found, error) ||
        (found && !least_squares_try(fit, error)))
        return false;
    *moved = found && fit->trial.value < fit->point.value - fit->noise;
    if (*moved)
        point_copy(fit->objective->size, &fit->trial, &fit->point);
    return !*moved || least_squares_arrive(fit, true, error);
}

static bool take_step(LeastSquares *fit, bool *moved, Error *error) {
    if (fit->gap <= fit->noise)
        return refine(fit, moved, error);
    if (fit->sample && fit->test.steps == 0 && !jump_to_sample_fit(fit, moved, error))
        return false;
    if (*moved)
        return true;
    bool ok = fit->rule->advance(fit, moved, error);
    fit->steps++;
    fit->assessed = false;
    return ok;
}

/* Where the gradient's own rounding ends the progress, or may fake its end, a better one takes it
 * further. */
static bool extend_precision(LeastSquares *fit, bool *moved, Error *error) {
    bool doubtful = fit->solve->tol == 0 && fit->gap <= fit->noise &&
                    fit->system.condition > DOUBTFUL_CONDITION;
    bool stuck = !*moved && !is_settled(fit);
    if (fit->extended || !(fit->objective->offers & OFFERS_EXTENDED) || !(doubtful || stuck))
        return true;
    fit->extended = true;
    fit->assessed = false;
    return evaluate(fit, &fit->point, NULL, error) && assess(fit, error) &&
           (*moved || take_step(fit, moved, error));
}

bool least_squares_step(void *self, Step *step, Error *error) {
    LeastSquares *fit = self;
    size_t size = fit->objective->size;
    double before = fit->point.value;
    bool moved = false;
    vector_copy(size, fit->point.x, fit->origin);
    if (!assess(fit, error) || !take_step(fit, &moved, error) || !assess(fit, error) ||
        !extend_precision(fit, &moved, error) || !assess(fit, error))
        return false;
    step->value = fit->point.value;
    step->gradient_norm = bounds_gradient_norm(fit->objective, fit->point.x, fit->point.gradient);
    step->step_norm = vector_distance(size, fit->origin, fit->point.x);

    bool refining = fit->gap <= fit->noise;
    Progress progress = {step->value, before - step->value, fit->gap, fit->move};
    if (!moved) {
        progress.gap = refining ? fmin(fit->gap, rounding_noise(step->value)) : fit->gap;
        convergence_stuck(&fit->test, &progress, step);
    } else if (convergence_judge(&fit->test, &progress, step) && fit->solve->tol == 0 && refining &&
               !is_settled(fit)) {
        step->verdict = VERDICT_CONTINUE; /* all the digits were asked for, and more are to come */
        step->reason = NULL;
    }
    return true;
}
