/* Private to src/store. */
#ifndef SCREE_STORE_MIGRATION_H
#define SCREE_STORE_MIGRATION_H

#include "store/record.h"

/* Rewrites a record that was read from format 1, so that it means now what it meant then.
 * Failures to allocate show in pool_ok; a damaged record is left for its readers to refuse. */
void migrate_from_format_1(Record *record);

#endif
