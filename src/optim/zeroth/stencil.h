/* Differences along each axis, and the scales that the zeroth-order methods learn from them. */
#ifndef SCREE_OPTIM_ZEROTH_STENCIL_H
#define SCREE_OPTIM_ZEROTH_STENCIL_H

#include "optim/zeroth/probe.h"

typedef struct {
    Probe probe;
    const double *x;
    /* Saved, and set by stencil_calibrate. */
    double *width; /* of each parameter: a move over which J is still about quadratic */
    double noise;  /* the standard deviation of J, rounding included */
    int64_t noisy; /* that is more than a value printed with six digits has */
    /* Not saved: what the last call found. */
    double *slope, *bend;     /* first and second derivatives; a bend may be NaN */
    double *offsets, *values; /* two for each axis */
    size_t *axes;
} Stencil;

/* Local. Failures show in pool_ok. */
void stencil_register(Stencil *self, const Solve *solve, const char *method);

/* Collective. Projects x into the bounds, gives J there, and finds the noise and the widths. The
 * bends stay NaN for a model with very many parameters. */
bool stencil_calibrate(Stencil *self, double *x, double *value, Error *error);

/* Collective. Slopes and bends from two points on each axis, `level` widths away: on both sides,
 * or at a bound on one. `value` is J at x, or NaN if that is not known. */
bool stencil_measure(Stencil *self, double level, double value, Error *error);

/* The second difference over one width on that axis; NaN if unknown. */
static inline double stencil_effect(const Stencil *self, size_t axis) {
    return fabs(self->bend[axis]) * self->width[axis] * self->width[axis];
}

/* The sum of the known effects. */
double stencil_total_effect(const Stencil *self);

/* For a method that takes values as exact and has come to rest: converged, unless they are noisy.
 */
void stencil_conclude(const Stencil *self, const char *reason, Step *step);

#endif
