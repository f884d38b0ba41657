/* Private to src/store. */
#ifndef SCREE_STORE_READING_H
#define SCREE_STORE_READING_H

#include "store/record.h"

typedef enum {
    READ_AS_SAVED,
    READ_EDITED,  /* another HDF5 tool has rewritten it */
    READ_DAMAGED, /* or no run file at all; with a message */
    READ_REFUSED  /* whole, but too new or too large; with a message */
} Reading;

Reading read_run(const char *path, Record *record, Error *error);

#endif
