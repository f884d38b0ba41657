/* A data objective's `descend` where x and the rule's averages live on a device. A step is only
 * queued, so the host lists the next batches while the device works, and the losses of many steps
 * are collected at once. The host's arrays are stale until objective_fetch. */
#ifndef SCREE_OBJECTIVE_DEVICE_STEPS_H
#define SCREE_OBJECTIVE_DEVICE_STEPS_H

#include "objective/device_sums.h"

enum { MOST_QUEUED_STEPS = 4096 };

typedef struct DeviceSteps DeviceSteps;

typedef struct {
    double value; /* J on the batch before the update, l1 included */
    double gradient_norm, step_norm;
} StepOutcome;

/* Local. `batch` is the rows of a whole batch, over all ranks. */
DeviceSteps *device_steps_create(DataObjective *objective, size_t batch, Error *error);

/* Local. From now on `descend` queues its steps, for a method that has just started or resumed.
 * This and device_steps_end do nothing where the objective has no queue. */
void device_steps_begin(DataObjective *objective);
/* Collective. Drops the outcomes, and leaves the method's state on the host. */
bool device_steps_end(DataObjective *objective, Error *error);

/* Collective. At most MOST_QUEUED_STEPS may wait. Errors in reading rows show at the next
 * device_steps_collect. */
bool device_steps_queue(DeviceSteps *self, const Descent *descent, Error *error);
/* Collective. Waits for the steps queued since the last call, and gives what each found
 * unless `outcomes` is NULL. */
bool device_steps_collect(DeviceSteps *self, StepOutcome *outcomes, Error *error);

/* ObjectiveOps.fetch. */
void device_steps_fetch(Objective *objective, bool to_change);

#endif
