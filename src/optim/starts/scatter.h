/* Where the starts lie. A start depends on the seed, its number and the count alone. Local. */
#ifndef SCREE_OPTIM_STARTS_SCATTER_H
#define SCREE_OPTIM_STARTS_SCATTER_H

#include "optim/objective.h"

typedef struct {
    const Objective *objective;
    const double *origin; /* the user's start, which is start 0 */
    int64_t seed;
    size_t count;
} Scatter;

void scatter_point(const Scatter *self, size_t start, double *x);
/* The width of the range that a named parameter is drawn from. */
double scatter_extent(const Scatter *self, size_t i);

#endif
