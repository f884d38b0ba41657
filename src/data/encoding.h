/* The part of a schema that only this layer reads. */
#ifndef SCREE_DATA_ENCODING_H
#define SCREE_DATA_ENCODING_H

#include "data/hdf5/column.h"
#include "data/schema.h"

/* A column of the training file, or a matrix of them. */
typedef struct {
    const char *name, *address;
    size_t width;    /* in features: for text, the number of levels */
    TextList levels; /* of a text feature, sorted */
    TimeUnit time;
    TextList names; /* of a matrix's columns, or none */
} Variable;

typedef struct Encoding {
    Variable *x, *y;
    size_t x_count, y_count;
    const char *missing; /* the run's --missing, or NULL */
    const double *means; /* by feature, with --missing mean */
    IndexBase index_base;
    bool has_meanings; /* runs of format 1 did not record `time` and `names` */
} Encoding;

/* A list as JSON, as a new reference. */
json_t *text_list_to_json(TextList list);

#endif
