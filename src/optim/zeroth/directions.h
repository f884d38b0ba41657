/* Descent along random directions: all of `spsa` and `random` but how a direction is drawn. */
#ifndef SCREE_OPTIM_ZEROTH_DIRECTIONS_H
#define SCREE_OPTIM_ZEROTH_DIRECTIONS_H

#include "optim/method.h"

/* One component of a direction, with mean 0 and variance 1. */
typedef double Draw(uint64_t key, uint64_t index);

/* These are a Method's functions. */
void *directions_create(const Solve *solve, const char *method, Draw *draw, Error *error);
bool directions_start(void *self, Error *error);
bool directions_step(void *self, Step *step, Error *error);

#endif
