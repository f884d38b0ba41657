/* Keeps an objective's estimate M of its curvature fresh, and the same across a resume.
 * Where the objective offers none, M is the identity. */
#ifndef SCREE_OPTIM_PRECONDITIONER_H
#define SCREE_OPTIM_PRECONDITIONER_H

#include "optim/method.h"

typedef struct {
    Objective *objective;
    bool offered;
    bool built;    /* in this launch */
    double passes; /* since the start: the method adds each evaluation and product that it makes */
    double *built_x, built_at, lasts_until;
} Preconditioner;

/* Local. Failures show in pool_ok. */
void preconditioner_register(Preconditioner *self, const Solve *solve, const char *method);
/* Local. Counts the one pass that a start makes. */
void preconditioner_start(Preconditioner *self);

/* Local. Whether the next refresh will change M. */
bool preconditioner_is_stale(const Preconditioner *self);
/* Collective. Call it in each step before M is used. */
bool preconditioner_refresh(Preconditioner *self, const double *x, Error *error);
/* Local. out = M^-1 in */
void preconditioner_apply(const Preconditioner *self, const double *in, double *out);

#endif
