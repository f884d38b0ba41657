/* What a scree_result holds. */
#ifndef SCREE_API_RESULT_H
#define SCREE_API_RESULT_H

#include "store/record.h"

#include <scree/result.h>

struct scree_result {
    Pool pool;
    Record record;
    const Entry **entries; /* by index */
    size_t count;
    const char **printed; /* by index: the JSON that has been asked for */
};

/* Copies the record. NULL when out of memory. */
scree_result *result_create(const Record *record);
/* Likewise, but it takes over the pool of a record that borrows nothing, and leaves that empty. */
scree_result *result_adopt(const Record *record);

#endif
