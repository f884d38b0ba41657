/* A file that appears whole or not at all. All functions are local. */
#ifndef SCREE_CORE_OUTPUT_H
#define SCREE_CORE_OUTPUT_H

#include "core/text.h"

typedef struct {
    const char *path;
    const char *temporary; /* write here; it exists, empty, beside `path` */
} Output;

/* Refuses a missing path (as a usage error), one that is any of `inputs` under any name, one that
 * exists unless `overwrite`, and one that cannot be written. Releasing the pool removes the
 * temporary file if it was not committed. */
Output *output_begin(const char *path, TextList inputs, bool overwrite, Pool *pool, Error *error);
/* Syncs the temporary file, renames it into place and syncs the folder. */
bool output_commit(Output *output, Error *error);

#endif
