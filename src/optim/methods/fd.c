/* Central differences along each axis. Left to itself it is implicit filtering (Kelley, 2011): a
 * quasi-Newton descent whose differences start wide, above the noise, and narrow whenever they
 * bring no progress. With --lr or mini-batches it is gradient descent. */
#include "core/sizes.h"
#include "optim/linalg/vector.h"
#include "optim/quasi_newton/secants.h"
#include "optim/step/bounds.h"
#include "optim/zeroth/stencil.h"

#include <float.h>

static const double FIRST_LEVEL = 1e-2, LEAST_LEVEL = 1e-5, NARROWING = 0.03; /* of the widths */
static const double LENGTH_RATIO = 2.5; /* between the trials along a line */

enum { MOST_TRIALS = MOST_RAY_POINTS, MOST_RUNGS = 24 };

typedef struct {
    const Solve *solve;
    size_t size, trials;
    bool searches;
    Stencil stencil;
    Secants secants;
    Point point, before;
    int64_t has_before; /* `before` has a gradient from differences of the same level */
    int64_t kinked;
    double level;
    double curvature; /* the sum of second differences over a width */
    double least_gap; /* that a level predicted when it brought no progress */
    double *direction, *last_step;
    double lengths[MOST_TRIALS];
} Differences;

static void *create(const Solve *solve, Error *error) {
    Differences *self = pool_object(solve->pool, sizeof *self, error);
    if (!self)
        return NULL;
    State *state = solve->state;
    size_t size = solve->objective->size;
    *self = (Differences){solve,
                          size,
                          size_min(probe_count(solve, 4, 1), MOST_TRIALS),
                          .searches = step_sizing(solve) == SIZING_SEARCHED,
                          .direction = POOL_NEW(solve->pool, double, size),
                          .last_step = POOL_NEW(solve->pool, double, size)};
    stencil_register(&self->stencil, solve, "fd");
    self->point = (Point){solve->x, self->stencil.slope, .value = NAN};
    state_real(state, "fd/value", &self->point.value);
    state_real(state, "fd/level", &self->level);
    state_real(state, "fd/curvature", &self->curvature);
    state_real(state, "fd/least_gap", &self->least_gap);
    state_integer(state, "fd/kinked", &self->kinked);
    state_integer(state, "fd/has_before", &self->has_before);
    if (self->searches) {
        self->before.x = state_add(state, "fd/x_before", ELEMENT_F64, size);
        self->before.gradient = state_add(state, "fd/gradient_before", ELEMENT_F64, size);
        secants_register(&self->secants, solve, "fd", &self->point, NULL);
    }
    return pool_ok(solve->pool, error) ? self : NULL;
}

static bool start(void *context, Error *error) {
    Differences *self = context;
    if (!stencil_calibrate(&self->stencil, self->point.x, &self->point.value, error))
        return false;

    self->curvature = stencil_total_effect(&self->stencil);
    double clear_of_noise = sqrt(30 * self->stencil.noise * (double)self->size / self->curvature);
    if (!isfinite(clear_of_noise))
        clear_of_noise = FIRST_LEVEL;
    self->level = fmin(fmax(clear_of_noise, self->searches ? FIRST_LEVEL : 10 * LEAST_LEVEL), 1);
    self->least_gap = INFINITY;
    self->has_before = self->kinked = false;
    if (self->searches)
        secants_clear(&self->secants);
    return true;
}

/* With --lr the centre is not evaluated: the mean of the points around it stands for it. */
static bool step_at_rate(Differences *self, Step *step, Error *error) {
    Objective *objective = self->solve->objective;
    const Stencil *stencil = &self->stencil;
    double *x = self->point.x, lr = self->solve->options.rate, centre = NAN;
    bool calibrates = step_sizing(self->solve) == SIZING_CALIBRATED;
    if ((calibrates && !objective_value(objective, x, &centre, error)) ||
        !stencil_measure(&self->stencil, self->level, centre, error))
        return false;
    double sum = 0, count = 0;
    for (size_t i = 0; i < 2 * self->size; i++)
        if (isfinite(stencil->values[i])) {
            sum += stencil->values[i];
            count++;
        }
    step->value = calibrates ? centre : sum / count;
    step->gradient_norm = bounds_gradient_norm(objective, x, stencil->slope);
    if (calibrates)
        self->curvature = 0.8 * self->curvature + 0.2 * stencil_total_effect(stencil);
    step->rate =
        step->schedule * rate_or(self->solve, self->curvature > 0 ? 1 / self->curvature : 0);
    double clipping = fmin(1, self->solve->options.clip / vector_norm(self->size, stencil->slope));
    vector_copy(self->size, x, self->direction);
    for (size_t i = 0; i < self->size; i++)
        x[i] -= step->rate * clipping * stencil->slope[i] *
                (calibrates ? pow(stencil->width[i], 2) : 1);
    bounds_project(objective, x);
    step->step_norm = vector_distance(self->size, self->direction, x);
    if (!objective->batched &&
        step->step_norm <= 1e-11 * lr / (1 + lr) * vector_norm(self->size, stencil->width)) {
        step->verdict = VERDICT_CONVERGED;
        step->reason = "the differences vanished";
    }
    return true;
}

/* The longest move of any parameter, in widths. */
static double span_of(const Differences *self, const double *move) {
    double span = 0;
    for (size_t i = 0; i < self->size; i++)
        span = fmax(span, fabs(move[i]) / self->stencil.width[i]);
    return span;
}

/* Gives the fall in J that it predicts. Without secants, each axis takes its own Newton step. */
static double find_direction(Differences *self) {
    const Stencil *stencil = &self->stencil;
    if (self->has_before)
        secants_add(&self->secants, &self->before, &self->point);
    double gap = self->secants.count ? secants_direction(&self->secants, self->direction) : NAN;
    if (!isnan(gap))
        return gap;
    for (size_t i = 0; i < self->size; i++) {
        double slope = stencil->slope[i], width = stencil->width[i];
        double curvature = fmax(fabs(stencil->curvature[i]), fabs(slope) / (10 * width));
        self->direction[i] = slope == 0 ? 0 : -slope / curvature;
        self->secants.scaling[i] = curvature > 0 ? 1 / curvature : width * width;
    }
    bounds_keep_free(self->solve->objective, self->point.x, stencil->slope, self->direction);
    return -vector_dot(self->size, stencil->slope, self->direction) / 2;
}

static void place_on_line(const void *context, size_t index, double *point) {
    const Differences *self = context;
    vector_add(self->size, point, self->lengths[index], self->direction, point);
}

typedef struct {
    int rung; /* the length is LENGTH_RATIO to this power */
    double value;
} Trial;

/* Tries the next rungs from `first`, up or down, and keeps the best. */
static bool try_rungs(Differences *self, int first, int way, Trial *best, Error *error) {
    double values[MOST_TRIALS];
    for (size_t i = 0; i < self->trials; i++)
        self->lengths[i] = pow(LENGTH_RATIO, first + way * (int)i);
    if (!probe_values(&self->stencil.probe, self->point.x, self->trials, place_on_line, self,
                      values, error))
        return false;
    for (size_t i = 0; i < self->trials; i++)
        if (values[i] < best->value)
            *best = (Trial){first + way * (int)i, values[i]};
    return true;
}

/* Shorter until J falls, or longer while it falls almost as its slope does. */
static bool search_line(Differences *self, double gap, Trial *best, Error *error) {
    int trials = (int)self->trials, top = trials > 2;
    double value = self->point.value, span = span_of(self, self->direction);
    *best = (Trial){0, value};
    for (int rung = top; best->value == value && rung > -MOST_RUNGS; rung -= trials) {
        if (rung < top && span * pow(LENGTH_RATIO, rung) < 0.01 * self->level)
            break;
        if (!try_rungs(self, rung, -1, best, error))
            return false;
    }
    for (; best->rung == top && top < MOST_RUNGS &&
           value - best->value > 1.3 * gap * pow(LENGTH_RATIO, top);
         top += trials)
        if (!try_rungs(self, top + 1, 1, best, error))
            return false;
    return true;
}

/* The points are evaluated `trials` at a time. Where those of the axes leave places over, they go
 * to repeats of the last step, as in the pattern move of Hooke and Jeeves (1961). */
static bool measure_with_repeats(Differences *self, Error *error) {
    Stencil *stencil = &self->stencil;
    vector_add(self->size, self->point.x, -1, self->before.x, self->last_step);
    stencil->ray = self->last_step;
    stencil->ray_points =
        self->has_before ? round_up(2 * self->size, self->trials) - 2 * self->size : 0;
    return stencil_measure(stencil, self->level, self->point.value, error);
}

/* To the lowest point of the line and the repeats. On a saddle or a kink the slopes mislead, but a
 * point on an axis may still be lower. */
static void move(Differences *self, double length, double value) {
    const Stencil *stencil = &self->stencil;
    Point *point = &self->point;
    const double *direction = self->direction, *repeats = stencil->values + 2 * self->size;
    for (size_t k = 0; k < stencil->ray_points; k++)
        if (repeats[k] < value) {
            value = repeats[k];
            length = (double)k + 1;
            direction = self->last_step;
        }
    if (value < point->value) {
        bounds_move(self->solve->objective, point->x, length, direction, point->x);
        point->value = value;
    } else {
        stencil_take_lowest(stencil, point->value - 1e-14 * fabs(point->value), point->x,
                            &point->value);
    }
}

/* At a kink, the curvature grows as the differences narrow. */
static void look_for_kink(Differences *self) {
    double curvature = stencil_total_effect(&self->stencil);
    bool visible = curvature * self->level * self->level >
                   1e-6 * fabs(self->point.value) + 100 * self->stencil.noise;
    self->kinked = visible && self->least_gap < INFINITY &&
                   curvature > (self->kinked ? 0.3 : 10) * self->curvature;
    self->curvature = curvature;
}

/* This level has no more to give. */
static void narrow(Differences *self, double gap, Step *step) {
    double accepted_gap =
        fmax(self->solve->tol, 1e-9) * fabs(self->point.value) + 10 * self->stencil.noise;
    bool near = span_of(self, self->direction) <= 100 * LEAST_LEVEL;
    look_for_kink(self);
    self->least_gap = fmin(self->least_gap, near ? 0 : gap);
    self->has_before = false;
    if (self->level > LEAST_LEVEL) {
        self->level = fmax(self->level * NARROWING, LEAST_LEVEL);
    } else if (!self->kinked && self->least_gap <= accepted_gap) {
        stencil_conclude(&self->stencil, "the differences show no way further down", step);
    } else if (self->secants.count) {
        secants_clear(&self->secants);
    } else {
        step->verdict = VERDICT_STALLED;
        step->reason =
            "no step lowers the objective; if it is noisy or has kinks, try spsa or nelder-mead";
    }
}

static bool step_with_search(Differences *self, Step *step, Error *error) {
    Objective *objective = self->solve->objective;
    Point *point = &self->point;
    if (!measure_with_repeats(self, error))
        return false;
    double gap = find_direction(self);
    double enough = fmax(self->solve->tol / 10, 4 * DBL_EPSILON) * fabs(point->value);
    Trial best = {0, point->value};
    step->gradient_norm = bounds_gradient_norm(objective, point->x, point->gradient);
    if (gap > enough && !search_line(self, gap, &best, error))
        return false;
    point_copy(self->size, point, &self->before);
    self->has_before = true;
    step->rate = pow(LENGTH_RATIO, best.rung);
    move(self, step->rate, best.value);
    step->value = point->value;
    step->step_norm = vector_distance(self->size, self->before.x, point->x);
    /* Differences much wider than the step are too biased to steer it. */
    double least_span = self->level * (self->level > LEAST_LEVEL ? 0.03 : 1e-4);
    bool crawls =
        best.value == point->value && step->rate * span_of(self, self->direction) < least_span;
    if (step->step_norm == 0 || crawls)
        narrow(self, gap, step);
    else if (point->value < self->before.value - 10 * self->stencil.noise - enough)
        self->least_gap = INFINITY;
    step->unmoved = step->step_norm == 0 && step->verdict != VERDICT_CONTINUE;
    probe_is_bottomless(point->value, step);
    return true;
}

static bool take_step(void *context, Step *step, Error *error) {
    Differences *self = context;
    return (self->searches ? step_with_search : step_at_rate)(self, step, error);
}

const Method fd_method = {.name = "fd",
                          .summary =
                              "finite differences with quasi-Newton steps; for smooth values",
                          .order = 0,
                          .traits = METHOD_BATCHES,
                          .create = create,
                          .start = start,
                          .step = take_step};
