/* A method that runs inside another, where the driver's own tests do not reach it. */
#ifndef SCREE_OPTIM_NESTED_H
#define SCREE_OPTIM_NESTED_H

#include "optim/method.h"

typedef struct {
    Solve solve;
    const Solve *outer;
    void *solver;
    int64_t steps; /* since its start */
    double value;  /* of the last step */
} Nested;

/* Local. The inner method shares x with `outer`, and registers in `state`, under `wrapper`'s name
 * for what is kept here. `self` must not move afterwards. */
bool nested_create(Nested *self, const Solve *outer, const char *wrapper, const Method *method,
                   Objective *objective, State *state, Error *error);
bool nested_start(Nested *self, Error *error);
/* Fills in all of `step`, and applies --tol-grad, --tol-step and --tol-loss on all rows. */
bool nested_step(Nested *self, double schedule, Step *step, Error *error);

#endif
