/* A data objective's `descend`: the gradient, its reduction and the update in one trip. */
#ifndef SCREE_OBJECTIVE_DESCENT_H
#define SCREE_OBJECTIVE_DESCENT_H

#include "objective/data_objective.h"

bool data_objective_descend(Objective *base, void *x, Descent *descent, Error *error);

#endif
