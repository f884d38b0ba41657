/* A run on a GPU. Update rules on mini-batches make their steps there, many at a time. Every other
 * method stays on the host, and sums over rows there. */
#ifndef SCREE_TRAIN_DEVICE_H
#define SCREE_TRAIN_DEVICE_H

#include "train/run.h"

typedef struct {
    DataObjective *validation; /* or NULL */
    /* For steps on the GPU: a batch's rows over all ranks, and the most on this one; else 0. */
    size_t batch, own_rows;
} DeviceUse;

/* device.c */
/* Collective. Where --device asks for it, moves the problem's rows to the GPU. What this takes
 * there is freed with the pool of the context that opened the device. */
bool problem_use_device(Problem *problem, DeviceUse use, Error *error);
/* Likewise, once the batches and the method are chosen. Sets `ahead` if the GPU makes the steps. */
bool run_use_device(Run *run, Error *error);
/* Local. Adds "device" to the summary's usage. */
void run_describe_device(const Run *run, json_t *usage);

/* ahead.c: all local but the step. */
bool run_prepare_bursts(Run *run, Error *error);
/* As Method.step for the run's next update, whose rows over all ranks it gives. */
bool run_take_device_step(Run *run, Step *step, size_t *rows, Error *error);
/* Whether x and the method are past the run's progress, so that nothing can be saved. */
bool run_is_ahead(const Run *run);
double run_burst_seconds(const Run *run);

/* solver.c, local. Makes the objective sum over the rows of the update that follows `updates`,
 * and gives how many they are over all ranks. */
size_t run_select_rows(Run *run, int64_t updates, Error *error);

#endif
