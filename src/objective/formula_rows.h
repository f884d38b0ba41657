/* Finds the row to blame when a formula is not finite. */
#ifndef SCREE_OBJECTIVE_FORMULA_ROWS_H
#define SCREE_OBJECTIVE_FORMULA_ROWS_H

#include "model/formula/formula.h"
#include "objective/data_objective.h"

/* Collective. Fails, with the values of a row's columns, where the left side does not suit the
 * loss or, given `params`, the right side is not finite or is out of range. */
bool formula_check_rows(DataObjective *data, const Formula *formula, const double *params,
                        Error *error);

#endif
