/* Compression filters beyond HDF5's own. */
#ifndef SCREE_DATA_HDF5_FILTERS_H
#define SCREE_DATA_HDF5_FILTERS_H

#include "data/h5.h"

/* Teaches HDF5 to read lzf, blosc and zstd, where the build has them and HDF5 does not. */
void filters_register(void);
/* "cause; remedy" if the dataset needs a filter that cannot be found; else NULL. */
const char *filter_lacking(hid_t dataset, Pool *pool);

#endif
