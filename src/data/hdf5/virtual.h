/* Virtual datasets, for whose absent sources HDF5 silently gives fill values. */
#ifndef SCREE_DATA_HDF5_VIRTUAL_H
#define SCREE_DATA_HDF5_VIRTUAL_H

#include "data/hdf5/array.h"

bool virtual_sources_exist(const Array *array, hid_t creation, Error *error);

#endif
