/* Where a method stands: x with the smooth part of J and its gradient. */
#ifndef SCREE_OPTIM_STEP_POINT_H
#define SCREE_OPTIM_STEP_POINT_H

#include "optim/method.h"

typedef struct Point {
    double *x, *gradient;
    double value;
    bool rough; /* as its evaluations are to be */
} Point;

/* Local. Makes `point` the method's own: x is solve->x, and the rest is saved under its name.
 * Failures show in pool_ok. */
void point_register(Point *point, const Solve *solve, const char *method);
/* Local. A point in scratch memory. */
Point point_create(size_t size, Pool *pool);
void point_copy(size_t size, const Point *from, Point *to);

/* Also fills `matrix`, unless the curvature is CURVATURE_NONE. */
bool point_evaluate_with(Objective *objective, Point *point, Curvature curvature, double *matrix,
                         Error *error);
bool point_evaluate(Objective *objective, Point *point, Error *error);
/* Projects x into the bounds and evaluates there; fails unless the results are finite. */
bool point_start(Objective *objective, Point *point, Error *error);

/* Local. How much lower `to` is than `from`: by the gradients, where rounding blurs the values. */
double point_gain(size_t size, const Point *from, const Point *to);

/* Local. The step times the change in the gradient: the curvature along the step. */
double point_curvature(size_t size, const Point *from, const Point *to);

/* A change in J that may be only rounding. Sums over many rows lose a few digits. */
static inline double rounding_noise(double value) {
    return 1e-12 * fabs(value);
}

#endif
