/* This rank's GPU, through the module that is loaded for it. */
#ifndef SCREE_DEVICE_DEVICE_H
#define SCREE_DEVICE_DEVICE_H

#include "comm/context.h"
#include "device/table.h"

typedef struct Device {
    const DeviceTable *table;
    DeviceHandle *gpu;
    Context *context;
    DeviceInfo info;
    int sharers; /* the ranks on this GPU */
    int gpus;    /* over all ranks */
    bool joined; /* the GPUs sum gradients among themselves; else MPI does */
} Device;

/* Collective. Sets context->device, until its pool is released, if --device asks for one. */
bool device_open(Context *context, Error *error);

/* The rest are local. */
bool device_ok(const Device *device, Error *error);

static inline void *device_allocate(const Device *device, size_t bytes) {
    return device->table->allocate(device->gpu, bytes, false);
}

static inline void *device_allocate_pinned(const Device *device, size_t bytes) {
    return device->table->allocate(device->gpu, bytes, true);
}

static inline void device_copy(const Device *device, void *to, const void *from, size_t bytes) {
    device->table->copy(device->gpu, to, from, bytes);
}

/* A new buffer with these bytes; NULL for NULL. */
void *device_upload(const Device *device, const void *data, size_t bytes);
/* Waits until all queued work is done. */
bool device_finish(const Device *device, Error *error);
/* A GPU that fails in a step leaves the others waiting for it inside NCCL, where no agreement
 * reaches them. So this ends the process, and the launcher ends the job. */
void device_leave_if_lost(const Device *device);

#endif
