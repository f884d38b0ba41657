/* Shifts sparse rows and keeps them sparse: every row then stores the columns with a shift. Local.
 */
#ifndef SCREE_DATA_SHARD_SPARSE_SHIFT_H
#define SCREE_DATA_SHARD_SPARSE_SHIFT_H

#include "core/pool.h"
#include "data/block.h"

typedef struct SparseShift SparseShift;

/* For blocks of at most `most_values`. NULL if no column has a shift, or if the pool has failed. */
SparseShift *sparse_shift_create(BlockFormat format, size_t features, size_t most_values,
                                 Pool *pool);
/* Turns a block of F64 values as stored into the format's. Valid until the next call. */
void sparse_shift_apply(SparseShift *self, Block *block);

#endif
