/* The covariance of an unpenalised fit, from the curvature over all rows at its minimum.
 * Families call report_coefficients in train/coefficients.h, which puts this in the run file. */
#ifndef SCREE_OBJECTIVE_ERROR_BARS_H
#define SCREE_OBJECTIVE_ERROR_BARS_H

#include "objective/data_objective.h"

typedef struct {
    DataObjective *data; /* over all rows; it must offer the Gauss-Newton matrix */
    const double *x;     /* in the solver's units */
    bool known_sigma;    /* the weights are 1 / sigma^2, so the scatter is not estimated */
    /* Optional, in place: the linear map from a change of x to that of the user's parameters. */
    void (*to_user)(const void *context, double *change);
    const void *context;
    const double *normals; /* of the active constraints: their gradients in the user's units */
    size_t normal_count;
} Fit;

typedef enum { PARAMETER_KNOWN, PARAMETER_UNIDENTIFIED, PARAMETER_AT_BOUND } ParameterStanding;

/* In the user's units. What cannot be known is NaN. */
typedef struct {
    double *covariance; /* size by size */
    ParameterStanding *standing;
    double degrees_of_freedom; /* of one output: rows of positive weight, less its rank */
    double scatter;  /* weighted squared residuals for each degree; NaN for a likelihood */
    double quantile; /* standard errors from the value to either end of a 95% interval */
} ErrorBars;

/* Collective. The arrays belong to the pool. */
bool error_bars_compute(const Fit *fit, ErrorBars *bars, Pool *pool, Error *error);

#endif
