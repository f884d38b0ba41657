/* A run on a GPU. Update rules on mini-batches make their steps there, many at a time, and the
 * loop then takes them in one by one. Every other method stays on the host and sums rows there. */
#ifndef SCREE_TRAIN_DEVICE_H
#define SCREE_TRAIN_DEVICE_H

#include "train/run.h"

/* Collective, once the batches and the method are chosen. Where --device asks for it, moves the
 * rows to the GPU, and sets `ahead` if the steps are made there. */
bool run_use_device(Run *run, Error *error);

/* solver.c, local. Makes the objective sum over the rows of the update that follows `updates`,
 * and gives how many they are over all ranks. */
size_t run_select_rows(Run *run, int64_t updates, Error *error);

/* Collective. As Method.step for the run's next update, whose rows over all ranks it gives. */
bool run_take_device_step(Run *run, Step *step, size_t *rows, Error *error);
/* Local. Whether x and the method are past the run's progress, so that nothing can be saved. */
bool run_is_ahead(const Run *run);

/* Local. Adds "device" to the summary's usage. */
void run_describe_device(const Run *run, json_t *usage);

#endif
