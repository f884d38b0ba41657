/* Measures of the constraints that do not depend on the units of the constraints or of the
 * parameters. All is local. */
#ifndef SCREE_OPTIM_CONSTRAINED_GAUGE_H
#define SCREE_OPTIM_CONSTRAINED_GAUGE_H

#include "core/state.h"
#include "optim/constrained/constraint_set.h"

/* Violations, as shares of the size of a constraint's terms: that of a sum's rounding, and one that
 * is put up with where an expression loses more digits within. */
static const double FEASIBLE_ERROR = 1e-14, TOLERATED_ERROR = 1e-8;

typedef struct {
    const ConstraintSet *set;
    bool euclidean; /* distances are in the parameters' own units, as a set rate is */
    double *units;  /* by parameter: its size at the start */
    /* By constraint: the change of g over a unit of distance, and the least size of its terms. */
    double *steepness, *least_magnitude;
    double *gradient, *point; /* scratch */
} Gauge;

/* Failures show in pool_ok. */
Gauge gauge_register(const ConstraintSet *set, bool euclidean, State *state);
/* Fails if a constraint is not finite at x. */
bool gauge_start(Gauge *self, const double *x, Error *error);
void gauge_measure_steepness(const Gauge *self, const double *x, double *steepness);

/* A unit of distance along parameter i. */
double gauge_unit(const Gauge *self, const double *x, size_t i);
/* The largest parameter in those units, or 1. */
double gauge_size(const Gauge *self, const double *x);
/* About how far x is from meeting the constraints. */
double gauge_distance(const Gauge *self, const double *x);
/* The size of the terms of constraint j. Stores its value, and leaves its gradient in `gradient`.
 */
double gauge_magnitude(const Gauge *self, size_t j, const double *x, double *value);
/* The worst violation, relative to the size of its constraint's terms. Unless `multipliers` is
 * NULL, the slack of an inequality that has one counts too. */
double gauge_error(const Gauge *self, const double *x, const double *multipliers);
/* Whether that is at most FEASIBLE_ERROR, which is often quicker to tell. */
bool gauge_is_feasible(const Gauge *self, const double *x);
/* To first order, the change in J if each constraint moved by the size of its terms. */
double gauge_leverage(const Gauge *self, const double *x, const double *multipliers);

#endif
