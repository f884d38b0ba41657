/* Text files, which are read through a temporary HDF5 copy. */
#ifndef SCREE_DATA_SOURCE_TEXT_INPUT_H
#define SCREE_DATA_SOURCE_TEXT_INPUT_H

#include "data/dataset.h"

/* Collective. NULL for HDF5 files, and after an error. Otherwise one rank of each node converts
 * them, and this is the path of the copy, which releasing the pool removes. */
const char *convert_if_text(Context *context, const DataRequest *request, Pool *pool, Error *error);

#endif
