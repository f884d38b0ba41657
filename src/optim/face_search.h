/* Minimises a quadratic model of J together with the l1 term, within the bounds. All is local. */
#ifndef SCREE_OPTIM_FACE_SEARCH_H
#define SCREE_OPTIM_FACE_SEARCH_H

#include "optim/secant_matrix.h"

typedef struct FaceSearch FaceSearch;

/* Failures show in pool_ok. */
FaceSearch *face_search_create(const Objective *objective, const SecantMatrix *matrix, Pool *pool);
/* Sets `target` to about the minimum of the model around `point`, with exact zeros and exact
 * bounds, and gives how far the model falls on the way. */
double face_search(FaceSearch *self, const Point *point, double *target);

#endif
