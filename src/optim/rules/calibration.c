/* The power method, on differences of gradients. */
#include "optim/rules/calibration.h"

#include "optim/bounds.h"
#include "optim/vector.h"

enum { ROWS_WANTED = 32, FEWEST_BATCHES = 4, ITERATIONS = 4 };

void calibration_register(Calibration *self, const Solve *solve, const char *method) {
    size_t size = solve->objective->size;
    *self = (Calibration){solve, point_create(size, solve->pool), point_create(size, solve->pool),
                          .direction = POOL_NEW(solve->pool, double, size)};
    state_real(solve->state, state_name(solve, method, "curvature"), &self->curvature);
    state_real(solve->state, state_name(solve, method, "gradients"), &self->gradients);
    state_real(solve->state, state_name(solve, method, "batches"), &self->batches);
}

void calibration_start(Calibration *self) {
    self->curvature = self->gradients = self->batches = 0;
}

/* Leaves 0 where it cannot tell. */
static bool measure_curvature(Calibration *self, double *curvature, Error *error) {
    Objective *objective = self->solve->objective;
    size_t size = objective->size;
    double norm = vector_norm(size, self->here.gradient);
    /* A share of the way to J = 0: above float32's noise, and across a network's kinks. */
    double reach = 0.01 * fabs(self->here.value) / norm;
    reach = fmin(reach > 0 ? reach : 1, 0.01 * fmax(vector_norm(size, self->here.x), 1));
    vector_copy(size, self->here.gradient, self->direction);
    *curvature = 0;
    for (int i = 0; i < ITERATIONS && norm > 0 && isfinite(norm); i++) {
        bounds_move(objective, self->here.x, -reach / norm, self->direction, self->near.x);
        double distance = vector_distance(size, self->here.x, self->near.x);
        if (distance == 0)
            break;
        if (!point_evaluate(objective, &self->near, error))
            return false;
        vector_add(size, self->here.gradient, -1, self->near.gradient, self->direction);
        norm = vector_norm(size, self->direction);
        if (isfinite(norm))
            *curvature = fmax(*curvature, norm / distance);
    }
    /* Where J is nearly flat, as in a robust loss's tails, no step should aim past J = 0. */
    double slope = vector_norm(size, self->here.gradient);
    if (self->here.value > 0)
        *curvature = fmax(*curvature, slope * slope / (2 * self->here.value));
    return true;
}

bool calibration_observe(Calibration *self, Error *error) {
    Objective *objective = self->solve->objective;
    double rows = self->batches * (double)count_or(self->solve->settings->batch, 1);
    if (self->curvature > 0 && self->batches >= FEWEST_BATCHES && rows >= ROWS_WANTED)
        return true;
    for (size_t i = 0; i < objective->size; i++)
        self->here.x[i] = real_get(self->solve->x, objective->precision, i);
    double curvature = 0;
    Tally tally = objective_tally(objective); /* so that passes stay a count of epochs */
    if (!point_evaluate(objective, &self->here, error))
        return false;
    if (isfinite(self->here.value) && !measure_curvature(self, &curvature, error))
        return false;
    objective_restore_tally(objective, tally);
    if (curvature > 0 && isfinite(curvature)) {
        self->curvature = fmax(self->curvature, curvature);
        self->gradients += vector_largest(objective->size, self->here.gradient);
        self->batches++;
    }
    return true;
}

double calibration_rate(const Calibration *self, bool divides) {
    if (self->batches == 0)
        return 0;
    return (divides ? self->gradients / self->batches : 1) / self->curvature;
}
