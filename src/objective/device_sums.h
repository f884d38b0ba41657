/* A data objective's sums over rows, made on a device: the loss with its gradient, and a linear
 * model's curvature. Ranks join them as they join any row sum, and methods stay on the host. */
#ifndef SCREE_OBJECTIVE_DEVICE_SUMS_H
#define SCREE_OBJECTIVE_DEVICE_SUMS_H

#include "device/feed.h"
#include "objective/data_terms.h"

typedef struct DeviceSums {
    const Device *device;
    DeviceModel model;
    Feed *feed;
    DeviceNetwork *network;
    DeviceNetwork *unrounded;                   /* for the loss alone, which never uses bfloat16 */
    void *params, *vector, *direction, *matrix; /* on the device; the last two on first use */
    void *narrow_vector;                        /* on the host, in F32 */
    DeviceTotals *totals;
    double *ratios, *ratios_sent; /* of the loss: on the device, and what that holds */
} DeviceSums;

/* Local. Sets all but `feed`, which a copy may replace to sum other rows. */
DeviceSums *device_sums_create(const Device *device, const DeviceModel *model, Error *error);

void device_sums_set_loss(const DeviceSums *self, const Loss *loss, DeviceStep *step);

/* For a summand of these terms; NULL where the host must make them. */
const Offload *device_sums_offload(const Terms *terms);

#endif
