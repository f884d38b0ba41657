#include "optim/constrained/gauge.h"

#include "optim/vector.h"

#include <math.h>

Gauge gauge_register(const ConstraintSet *set, State *state) {
    return (Gauge){.set = set,
                   .steepness = state_add(state, "constraints/steepness", ELEMENT_F64, set->count),
                   .least_magnitude =
                       state_add(state, "constraints/least_magnitude", ELEMENT_F64, set->count),
                   .gradient = POOL_NEW(state->pool, double, set->size)};
}

double gauge_size(const Gauge *self, const double *x) {
    return fmax(vector_largest(self->set->size, x), 1);
}

void gauge_measure_steepness(Gauge *self, const double *x) {
    for (size_t j = 0; j < self->set->count; j++) {
        double value = constraint_gradient(self->set, j, x, self->gradient);
        double norm = vector_norm(self->set->size, self->gradient);
        /* Where a curved constraint is flat, its value says more than its gradient. */
        if (!expression_is_linear(self->set->items[j].expression))
            norm = fmax(norm, fabs(value) / gauge_size(self, x));
        self->steepness[j] = norm > 0 && isfinite(norm) ? norm : 1;
    }
}

bool gauge_start(Gauge *self, const double *x, Error *error) {
    gauge_measure_steepness(self, x);
    for (size_t j = 0; j < self->set->count; j++) {
        if (!isfinite(constraint_gradient(self->set, j, x, self->gradient)))
            return fail(error,
                        "--constraint '%.200s' is not finite at the start; choose another --init",
                        self->set->items[j].text);
        double magnitude = constraint_magnitude(self->set, x, self->gradient);
        self->least_magnitude[j] = fmin(magnitude > 0 ? magnitude : INFINITY, self->steepness[j]);
    }
    return true;
}

double gauge_distance(const Gauge *self, const double *x) {
    double distance = 0;
    for (size_t j = 0; j < self->set->count; j++) {
        double excess = constraint_excess(self->set, j, constraint_value(self->set, j, x));
        distance = fmax(distance, isnan(excess) ? INFINITY : fabs(excess) / self->steepness[j]);
    }
    return distance;
}

double gauge_error(const Gauge *self, const double *x, const double *multipliers) {
    double worst = 0;
    for (size_t j = 0; j < self->set->count; j++) {
        double value = constraint_gradient(self->set, j, x, self->gradient);
        double magnitude = constraint_magnitude(self->set, x, self->gradient);
        if (!multipliers || multipliers[j] == 0)
            value = constraint_excess(self->set, j, value);
        worst = fmax(worst, fabs(value) / fmax(magnitude, self->least_magnitude[j]));
    }
    return worst;
}
