/* Windows onto a shard that is larger than memory: one in use, and one being read. Local. */
#ifndef SCREE_DATA_SHARD_STREAM_H
#define SCREE_DATA_SHARD_STREAM_H

#include "data/shard/shard.h"

/* Collective. Sets dataset->window, and makes the stream if the shard needs one. */
bool stream_prepare(Dataset *dataset, Error *error);
/* The slab that holds these rows of the dataset, and their places in it. `places` has room for
 * one each. */
const Slab *stream_locate(const struct Stream *stream, Rows *rows, size_t *places);

#endif
