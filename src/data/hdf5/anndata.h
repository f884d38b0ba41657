/* The names that AnnData gives the columns of X, of its layers and of raw/X. */
#ifndef SCREE_DATA_HDF5_ANNDATA_H
#define SCREE_DATA_HDF5_ANNDATA_H

#include "data/hdf5/catalog.h"

/* Sets column->names, if it is such a matrix. */
void anndata_find_names(const Catalog *catalog, Column *column);
/* Those of the whole matrix, in UTF-8. None if they merely number its columns. */
TextList anndata_names(const Catalog *catalog, const Column *column, Pool *pool);

#endif
