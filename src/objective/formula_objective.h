/* What a formula's objective has beyond any model's: gradients in extended precision where they
 * are affordable, and a memory of its last Gauss-Newton matrix. */
#ifndef SCREE_OBJECTIVE_FORMULA_OBJECTIVE_H
#define SCREE_OBJECTIVE_FORMULA_OBJECTIVE_H

#include "objective/data_objective.h"

/* Local. */
bool formula_extend_objective(DataObjective *data, Error *error);

#endif
