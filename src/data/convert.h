/* Making HDF5 data files. All functions are local, and work in bounded memory.
 *
 * IDX gives /x and /y. LIBSVM gives /y and a group /x with data, indices, indptr and a shape
 * attribute. A table gives one dataset for each column, at the root, of float64 (NaN where
 * missing) or strings ("" where missing). The root's string arrays "columns" and "column_paths"
 * hold the names as the header spelled them, in order, and their datasets; they are datasets in
 * the group /.scree, since attributes are too small for a wide table. An unnamed index column is
 * left out. */
#ifndef SCREE_DATA_CONVERT_H
#define SCREE_DATA_CONVERT_H

#include "comm/context.h"
#include "core/json.h"

/* Each writes `destination` in place, so callers pass a temporary file, and gives a summary:
 * {"text": "...", "rows": N, ...}, owned by the context's pool. */
json_t *convert_files(Context *context, TextList inputs, const char *destination, Error *error);
json_t *synthesize(Context *context, const char *kind, const char *destination, Error *error);

#endif
