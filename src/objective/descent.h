/* A data objective's `descend`: the gradient, its reduction and the update in one trip. */
#ifndef SCREE_OBJECTIVE_DESCENT_H
#define SCREE_OBJECTIVE_DESCENT_H

#include "objective/data_objective.h"

bool data_objective_descend(Objective *base, void *x, Descent *descent, Error *error);

/* Collective. From now on each thread of a node sums and updates only its slice of the parameters,
 * through shared memory, so x and the method's arrays must come from comm_share. Gives false, and
 * changes nothing, where the nodes lack room for those `state_bytes` and the gradients. */
bool data_objective_share_steps(DataObjective *self, size_t state_bytes);

#endif
