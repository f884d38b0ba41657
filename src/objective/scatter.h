/* How the rows scatter about a fit, which sets the size of its error bars. */
#ifndef SCREE_OBJECTIVE_SCATTER_H
#define SCREE_OBJECTIVE_SCATTER_H

#include "objective/data_objective.h"

/* Sums over all rows, with their weights w. */
typedef struct {
    double rows;              /* those with w > 0 */
    double squared_residuals; /* of all outputs */
    double bend, exact_bend;  /* as loss_rows gives them, of all outputs */
    double slopes[];          /* outputs by outputs: the products of the slopes, over w */
} Scatter;

/* Collective. The result lasts until the objective's next sum. */
const Scatter *scatter_measure(DataObjective *data, const double *x, Pool *pool, Error *error);

#endif
