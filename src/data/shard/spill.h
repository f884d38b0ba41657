/* A plain copy of a streamed shard, in a nameless file under TMPDIR. Mini-batches take a few rows
 * from hundreds of places, and would inflate a whole band of chunks for each. */
#ifndef SCREE_DATA_SHARD_SPILL_H
#define SCREE_DATA_SHARD_SPILL_H

#include "data/shard/shard.h"

/* Collective. Sets shard->spill where that pays and the disk has room. */
bool spill_prepare(Shard *shard, Error *error);
/* Local. Adds rows, counted from the shard's first, to the slab. */
bool spill_read(const Shard *shard, Slab *slab, Span rows, Error *error);

#endif
