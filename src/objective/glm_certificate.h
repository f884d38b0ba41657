/* The test of convergence for a linear model under any loss, with its penalties and bounds: a
 * duality gap, which bounds how far J over all rows is above its minimum. Where the bound is too
 * wide, Newton's method goes on. duality/workspace.h has the derivation. */
#ifndef SCREE_OBJECTIVE_GLM_CERTIFICATE_H
#define SCREE_OBJECTIVE_GLM_CERTIFICATE_H

#include "objective/data_objective.h"

typedef enum {
    GLM_PROVED,      /* J is within the tolerance of its minimum */
    GLM_AT_ROUNDING, /* or as near as rounding allows, and that is near enough */
    GLM_UNPROVED,    /* see `shortfall`; only where the caller `may_go_on` */
    GLM_MOVED,       /* x was not good enough, and has taken a Newton step */
    GLM_SEPARATED,   /* J has no minimum; see `blamed` */
    GLM_UNSAVABLE,   /* x is at the minimum, but `saving_error` would undo that */
    GLM_STUCK        /* rounding hides the way to the minimum */
} GlmOutcome;

enum { GLM_MOST_BLAMED = 6 };

typedef struct {
    double tol;             /* relative to J; 0 for the default */
    const double *gradient; /* of the smooth part at x, over all rows; NULL if it is not known */
    double value;           /* J at x: given with the gradient, and set in any case */
    int64_t steps;          /* that earlier calls have taken */
    bool may_go_on;         /* the caller has a way to improve x that is cheaper than Newton's */
    bool cut_off;        /* x is no proposal: that way is slow, and Newton's is wanted if it pays */
    double saving_error; /* that the predictors will get when x is put into the user's units */
    /* Out. */
    GlmOutcome outcome;
    double shortfall;               /* how many times too wide the bound was */
    size_t blamed[GLM_MOST_BLAMED]; /* parameters that grow without limit */
    size_t blamed_count;            /* of all of them, which may be more */
    bool complete;                  /* the separation leaves no row in doubt */
} GlmTest;

/* Collective. The objective's model is a LinearModel, and it sums over all rows. */
bool glm_certify(DataObjective *data, double *x, GlmTest *test, Error *error);
/* Local. The bound from the l2 penalty alone, but for the biases' part in it. */
double glm_gap_by_penalty(const DataObjective *data, const double *x, const double *gradient);

#endif
