/* How a shard's rows reach a device. They are held there if they fit, in the narrower of their
 * stored type and the model's. Otherwise each piece of work reads its own from one of a few pinned
 * buffers, which the host fills while the device works. All is local. */
#ifndef SCREE_DEVICE_FEED_H
#define SCREE_DEVICE_FEED_H

#include "data/dataset.h"
#include "device/device.h"

typedef struct Feed Feed;

/* Holds the rows if they take at most *room bytes, and lowers that by what they take. */
Feed *feed_create(const Device *device, Dataset *dataset, BlockFormat format,
                  const DeviceModel *model, size_t *room, Error *error);
bool feed_is_held(const Feed *self);

/* Adds a step with these rows to the work, and gives it. After an error it has fewer rows. */
DeviceStep *feed_add(Feed *self, DeviceWork *work, Rows rows, Error *error);
/* Likewise, with as many of the first rows as a pass takes at once. */
DeviceStep *feed_add_front(Feed *self, DeviceWork *work, Rows rows, Error *error);
/* Call it once the work is queued. */
void feed_next(Feed *self);

#endif
