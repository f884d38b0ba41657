/* One call of convert, as the reader of each format sees it. */
#ifndef SCREE_DATA_TEXT_CONVERSION_H
#define SCREE_DATA_TEXT_CONVERSION_H

#include "data/convert.h"

typedef struct {
    Context *context;
    TextList inputs;
    ColumnUse use;
    const char *destination;
    Error *error;
    /* The reader's results. */
    size_t rows;
    const char *contents; /* as "784 features" */
    const char *options;  /* that `scree train` needs */
} Conversion;

#endif
