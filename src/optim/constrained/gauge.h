/* Measures of the constraints that do not depend on how the user scaled them. All is local. */
#ifndef SCREE_OPTIM_CONSTRAINED_GAUGE_H
#define SCREE_OPTIM_CONSTRAINED_GAUGE_H

#include "core/state.h"
#include "optim/constrained/constraint_set.h"

typedef struct {
    const ConstraintSet *set;
    /* By constraint: the change of g over a unit of distance, and the least size of its terms. */
    double *steepness, *least_magnitude;
    double *gradient; /* scratch */
} Gauge;

/* Failures show in pool_ok. */
Gauge gauge_register(const ConstraintSet *set, State *state);
/* Fails if a constraint is not finite at x. */
bool gauge_start(Gauge *self, const double *x, Error *error);
void gauge_measure_steepness(Gauge *self, const double *x);

/* The largest parameter, or 1. */
double gauge_size(const Gauge *self, const double *x);
/* About how far x is from meeting the constraints. */
double gauge_distance(const Gauge *self, const double *x);
/* The worst violation, relative to the size of its constraint's terms. Unless `multipliers` is
 * NULL, the slack of an inequality that has one counts too. */
double gauge_error(const Gauge *self, const double *x, const double *multipliers);

#endif
