/* Compression filters beyond HDF5's own. */
#ifndef SCREE_DATA_HDF5_FILTERS_H
#define SCREE_DATA_HDF5_FILTERS_H

#include "data/h5.h"

/* Teaches HDF5 to read h5py's lzf, unless it can already. */
void filters_register(void);
/* False, with the filter's name and package, if the dataset needs one that HDF5 cannot find. */
bool filters_available(hid_t dataset, const char *file_name, const char *path, Error *error);

#endif
