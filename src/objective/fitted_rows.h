/* Sums over all rows of what a model's outputs and their targets give, such as residuals. */
#ifndef SCREE_OBJECTIVE_FITTED_ROWS_H
#define SCREE_OBJECTIVE_FITTED_ROWS_H

#include "objective/data_objective.h"

typedef struct {
    size_t count;  /* numbers in the sum */
    size_t arrays; /* of scratch that `add` needs, each of block_rows * outputs numbers */
    void (*add)(const void *context, LossRows rows, double *scratch, double *sums);
    const void *context;
} FittedSummand;

/* Collective. x is in the solver's units, and the rows are in those that the loss sees. The result
 * lasts until the objective's next sum. */
const double *fitted_rows_sum(DataObjective *data, const double *x, FittedSummand summand,
                              Error *error);

#endif
