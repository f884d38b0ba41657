/* Makes a file's column mean what its field means: times in the same unit, and named columns in the
 * same order, as in an earlier run or else in the first file. Local. */
#ifndef SCREE_DATA_SOURCE_ADAPTATION_H
#define SCREE_DATA_SOURCE_ADAPTATION_H

#include "data/source/selection.h"

/* Gives each field its meaning, and adapts its column of the first file. */
bool adapt_fields(Selection *selection, const Catalog *catalog, const DataRequest *request,
                  Pool *pool, Error *error);
/* For any file. The column itself if it needs no change; else a copy in the catalog's pool. */
const Column *adapt_column(const Selection *selection, const Field *field, const Column *column,
                           const Catalog *catalog, Error *error);

#endif
