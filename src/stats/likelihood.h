/* The log-likelihood and the deviance of a fit, as statsmodels defines them. */
#ifndef SCREE_STATS_LIKELIHOOD_H
#define SCREE_STATS_LIKELIHOOD_H

#include "stats/scatter.h"

/* What the fit's loss does not define is NaN. */
typedef struct {
    double log_likelihood, deviance;
} Likelihood;

/* Collective. Where the loss fixes its own dispersion, a weight counts rows. Otherwise a row has
 * `dispersion` over its weight. With `weights_are_trials`, it counts binomial coefficients. */
bool likelihood_measure(DataObjective *data, const double *x, const Scatter *scatter,
                        double dispersion, bool weights_are_trials, Likelihood *likelihood,
                        Error *error);

#endif
