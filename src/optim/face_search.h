/* Minimises a quadratic model of J together with the l1 term, within the bounds. It makes no
 * pass over the rows. */
#ifndef SCREE_OPTIM_FACE_SEARCH_H
#define SCREE_OPTIM_FACE_SEARCH_H

#include "optim/secant_matrix.h"

typedef struct FaceSearch FaceSearch;

typedef struct {
    double reached; /* on the way to the target */
    double left;    /* roughly, beyond it */
} ModelFall;

/* Failures show in pool_ok. */
FaceSearch *face_search_create(const Objective *objective, const SecantMatrix *matrix, Pool *pool);
/* Sets `target` to about the minimum of the model around `point`, with exact zeros and exact
 * bounds. */
ModelFall face_search(FaceSearch *self, const Point *point, double *target);

#endif
