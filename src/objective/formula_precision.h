/* At a minimum the gradient is a sum of large terms that cancel, so its rounding limits the digits
 * of the parameters. A formula can make that sum in extended precision, across the ranks too. */
#ifndef SCREE_OBJECTIVE_FORMULA_PRECISION_H
#define SCREE_OBJECTIVE_FORMULA_PRECISION_H

#include "objective/data_objective.h"

/* Local. Adds OFFERS_EXTENDED to a formula's objective, if it is small and its loss is squared. */
bool formula_offer_extended(DataObjective *data, Error *error);

#endif
