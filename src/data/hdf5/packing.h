/* The attributes by which netCDF and the CF conventions pack numbers and mark missing ones. */
#ifndef SCREE_DATA_HDF5_PACKING_H
#define SCREE_DATA_HDF5_PACKING_H

#include "data/h5.h"
#include "data/hdf5/column.h"

/* Gives NULL, or "cause; remedy" if an attribute that changes the values cannot be followed. */
const char *packing_read(Packing *packing, hid_t dataset, Element element, Pool *pool);
/* NaN for a missing value. */
double packing_apply(const Packing *packing, double stored);

#endif
