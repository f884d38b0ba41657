/* All parameters sit in one array; a layout names its pieces. */
#ifndef SCREE_MODEL_LAYOUT_H
#define SCREE_MODEL_LAYOUT_H

#include "core/text.h"

typedef struct {
    const char *name; /* below /params: "weight", "layer0/bias", "b1" */
    size_t offset, count;
    int rank;        /* 0 for a named scalar, 1 for a bias, 2 for a matrix */
    size_t shape[2]; /* a matrix is outputs by inputs, row-major */
    bool penalised;  /* false for biases */
} Tensor;

/* `Layout layout = {0}` is empty. */
typedef struct {
    Tensor *tensors;
    size_t count;
    size_t size; /* parameters in all */
} Layout;

/* Each appends a tensor and gives its offset. Failures show in pool_ok. */
size_t layout_add_scalar(Layout *layout, Pool *pool, const char *name);
size_t layout_add_bias(Layout *layout, Pool *pool, const char *name, size_t outputs);
size_t layout_add_matrix(Layout *layout, Pool *pool, const char *name, size_t outputs,
                         size_t inputs);

/* The names, when all parameters are named scalars; else empty. */
TextList layout_scalar_names(const Layout *layout, Pool *pool);

/* Reads `--init a=1,b=2` into a layout of scalars and their values. */
bool layout_parse_init(const char *init, Layout *layout, double **values, Pool *pool, Error *error);

#endif
