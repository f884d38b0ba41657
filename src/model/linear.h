/* z = W x + b under any loss, on dense or sparse rows. The parameters are W (outputs by features)
 * and then b, in double precision. */
#ifndef SCREE_MODEL_LINEAR_H
#define SCREE_MODEL_LINEAR_H

#include "kernel/row_products.h"
#include "model/model.h"

typedef struct {
    Loss loss;
    size_t features;
    bool bias, sparse;
    Element input;         /* F32 or F64 */
    double values_per_row; /* of sparse rows, for the count of operations */
} LinearShape;

typedef struct {
    Model base;
    bool bias, sparse;
    size_t weights; /* outputs * features, which is where the biases start */
} LinearModel;

LinearModel *linear_model_create(LinearShape shape, Pool *pool, Error *error);

RowMatrix linear_row_matrix(const LinearModel *model, const Block *block);

#endif
