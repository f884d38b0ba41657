#include "objective/scatter.h"

enum { ARRAYS = 5 }; /* of a block's size, for each thread */

typedef struct {
    const DataObjective *data;
    const double *x;
    size_t array_size;
    double *scratch;
} Measurement;

static void begin(void *context, int thread) {
    const Measurement *self = context;
    self->data->model->ops->set_params(self->data->workers[thread], self->x);
}

static void add(void *context, int thread, const Block *block, void *sums, bool first) {
    (void)first;
    const Measurement *self = context;
    const Model *model = self->data->model;
    size_t outputs = model->loss.outputs, size = self->array_size;
    double *z = self->scratch + (size_t)thread * ARRAYS * size, *y = z + size, *slope = y + size;
    double *bend = slope + size, *exact_bend = bend + size;
    model->ops->predict(self->data->workers[thread], block, z);
    if (model->ops->targets)
        model->ops->targets(self->data->workers[thread], block, y);
    LossRows rows = {block->count, z, model->ops->targets ? y : block->y, block->weight};
    loss_rows(&model->loss, rows, slope, bend, false);
    loss_rows(&model->loss, rows, NULL, exact_bend, true);

    Scatter *scatter = sums;
    for (size_t row = 0; row < block->count; row++) {
        double weight = block->weight ? block->weight[row] : 1;
        scatter->rows += weight > 0;
        for (size_t a = 0, at = row * outputs; weight > 0 && a < outputs; a++) {
            double residual = z[at + a] - rows.y[at + a];
            scatter->squared_residuals += weight * residual * residual;
            scatter->bend += bend[at + a];
            scatter->exact_bend += exact_bend[at + a];
            for (size_t b = 0; b < outputs; b++)
                scatter->slopes[a * outputs + b] += slope[at + a] / weight * slope[at + b];
        }
    }
}

const Scatter *scatter_measure(DataObjective *data, const double *x, Pool *pool, Error *error) {
    size_t outputs = data->model->loss.outputs, size = data->model->block_rows * outputs;
    size_t threads = (size_t)data->context->threads;
    Measurement measurement = {data, x, size, POOL_NEW(pool, double, threads *ARRAYS *size)};
    pool_ok(pool, error);
    if (!comm_agree(data->context->comm, error))
        return NULL;
    Summand summand = {.count = sizeof(Scatter) / sizeof(double) + outputs * outputs,
                       .type = ELEMENT_F64,
                       .begin = begin,
                       .add = add,
                       .context = &measurement};
    return row_sum(data->sum, all_rows(data->dataset), &summand, error);
}
