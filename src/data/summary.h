/* Words for what was read. Local. */
#ifndef SCREE_DATA_SUMMARY_H
#define SCREE_DATA_SUMMARY_H

#include "data/shard/survey.h"

/* "body (1188), cabin (1014)", the worst first. */
const char *summarize_missing(const Selection *selection, const Survey *survey, Pool *pool);
const char *summarize_dataset(const Dataset *dataset, const Survey *survey, Pool *pool);

static inline const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

#endif
