/* A search for the strong Wolfe conditions along a path that is projected into the bounds.
 * A point that is not finite is too far. It keeps nothing from one search to the next. */
#ifndef SCREE_OPTIM_STEP_LINE_SEARCH_H
#define SCREE_OPTIM_STEP_LINE_SEARCH_H

#include "optim/step/point.h"

/* Armijo's condition: a step must gain this share of what the slope promises. It is the usual value
 * (Nocedal and Wright, Numerical Optimization, section 3.1). */
static const double ARMIJO = 1e-4;
/* Halving a step so often leaves less than its rounding. */
enum { MOST_BACKTRACKS = 60 };

typedef struct LineSearch LineSearch;

typedef struct {
    const double *direction;
    double length; /* in: the first to try. out: the one taken, or 0 if none lowered J */
    double
        flatness; /* Wolfe's c2: the slope must shrink to this share; at 1, any fall in J will do */
    /* Optional: a matrix to evaluate along with the first trial, and so many more. */
    Curvature curvature;
    double *matrix;
    int more_matrices;
    bool rough; /* as the trials are to be evaluated */
    /* Out. */
    int trials;
    bool has_matrix; /* of the new point */
    double gain;     /* how far J fell; accurate even below the rounding of J */
    double step_norm;
    double bottom; /* the length to the minimum, by the first trial that was too high; or NaN */
    const Point *previous; /* where the step began, until the next search */
} Line;

/* Local. Failures show in pool_ok. */
LineSearch *line_search_create(Objective *objective, Pool *pool);
/* Local. A length to try along a direction of unknown scale: to where a parabola would bottom out
 * at J = 0, but at most `reach` times the size of x. */
double line_first_length(size_t size, const Point *point, const double *direction, double reach);
/* Collective. Moves `point`, which must be evaluated, unless line->length comes out as 0. */
bool line_search(LineSearch *search, Point *point, Line *line, Error *error);

#endif
