/* How a file's columns became features and targets, so that another file can be read alike. */
#ifndef SCREE_DATA_SCHEMA_H
#define SCREE_DATA_SCHEMA_H

#include "core/json.h"
#include "core/text.h"

typedef enum { TASK_INFER, TASK_CLASSES, TASK_REGRESSION } Task;

typedef struct {
    Task task;
    size_t features; /* after one-hot encoding */
    size_t targets;  /* columns of y: 1 for classes */
    TextList target_names;
    TextList class_names;       /* in sorted order; empty for regression */
    const double *class_values; /* NULL when the labels are text */
    struct Encoding *encoding;  /* the selected columns, their levels and fill values */
} Schema;

/* As "age", "island=Biscoe" or "x[3]". */
const char *schema_feature_name(const Schema *schema, size_t feature, Pool *pool);
/* How many levels its text column has from this feature on; 0 for a number. */
size_t schema_levels_from(const Schema *schema, size_t feature);

/* A new reference. Its size follows the named columns and levels, not a matrix's width. */
json_t *schema_to_json(const Schema *schema);
Schema *schema_from_json(const json_t *json, Pool *pool, Error *error);

#endif
