/* Finds the row to blame when a formula is not finite. */
#ifndef SCREE_OBJECTIVE_FORMULA_ROWS_H
#define SCREE_OBJECTIVE_FORMULA_ROWS_H

#include "model/formula/formula.h"
#include "objective/data_objective.h"

/* Collective. Fails, with the values of a row's columns, where the left side is not finite or,
 * given `params`, the right side. Where the left side is a plain column, a sample of rows does. */
bool formula_check_rows(DataObjective *data, const Formula *formula, const double *params,
                        Error *error);

#endif
