/* A linear model's outputs, its loss with the gradient, and products with its curvature.
 *
 * A block is taken in strips that stay in the cache from the forward product to the backward one,
 * while the next strip is fetched, so that a loss with its gradient is one trip through memory. */
#include "core/sizes.h"
#include "kernel/combine.h"
#include "model/linear/worker.h"

/* Two strips fit any first-level cache. It is fixed, since strips fix the order of sums. */
enum { STRIP_BYTES = 16 << 10 };

RowMatrix linear_row_matrix(const LinearModel *model, const Block *block) {
    return (RowMatrix){block->count,     model->base.features, block->type,         block->x,
                       block->row_start, block->column,        (uintptr_t)block->x, 0};
}

/* The rows, set to fetch one half of as many again that follow them in memory. */
static RowMatrix fetching(const LinearModel *model, const Block *block, size_t half) {
    RowMatrix rows = linear_row_matrix(model, block);
    rows.ahead_bytes = block->count * rows.features * element_size(block->type) / 2;
    rows.ahead += (2 + half) * rows.ahead_bytes;
    return rows;
}

static void forward(const LinearWorker *worker, const Block *block, const double *params,
                    double *restrict z) {
    const LinearModel *model = worker->model;
    size_t outputs = model->base.loss.outputs;
    RowMatrix rows = fetching(model, block, 0);
    if (worker->rough)
        row_products()->rough_forward(&rows, outputs, worker->rough_weights, z);
    else
        row_products()->forward(&rows, outputs, params, z);
    const double *bias = params + model->weights;
    if (model->bias && outputs == 1)
        for (size_t i = 0; i < block->count; i++)
            z[i] += bias[0];
    else if (model->bias)
        for (size_t i = 0; i < block->count; i++)
            for (size_t k = 0; k < outputs; k++)
                z[i * outputs + k] += bias[k];
}

static void backward(const LinearWorker *worker, const Block *block, const double *slope,
                     double *restrict gradient) {
    const LinearModel *model = worker->model;
    size_t outputs = model->base.loss.outputs;
    RowMatrix rows = fetching(model, block, 1);
    if (worker->rough) {
        combine(ELEMENT_F32)->from_doubles(block->count * outputs, slope, worker->rough_slope);
        row_products()->rough_backward(&rows, outputs, worker->rough_slope, gradient);
    } else {
        row_products()->backward(&rows, outputs, slope, gradient);
    }
    double *bias = gradient + model->weights;
    if (model->bias && outputs == 1)
        bias[0] += loss_sum(block->count, slope);
    else if (model->bias)
        for (size_t i = 0; i < block->count; i++)
            for (size_t k = 0; k < outputs; k++)
                bias[k] += slope[i * outputs + k];
}

/* The strip of the block that starts at `first`. Each strip loads and stores all of the gradient,
 * so more outputs call for more rows. */
static Block strip_at(const LinearModel *model, const Block *block, size_t first) {
    size_t values = model->sparse ? (size_t)(block->row_start[block->count] - block->row_start[0]) /
                                        block->count
                                  : model->base.features;
    size_t row_bytes = size_max(values, 1) * element_size(block->type);
    size_t rows =
        round_up(size_max(STRIP_BYTES / row_bytes, model->base.loss.outputs == 1 ? 16 : 64), 16);
    size_t targets = loss_targets(&model->base.loss);
    return block_slice(block, model->base.features, targets, first,
                       size_min(rows, block->count - first));
}

void linear_predict(void *self, const Block *block, double *z) {
    LinearWorker *worker = self;
    forward(worker, block, worker->params, z);
}

double linear_loss(void *self, const Block *block, void *gradient, bool overwrite) {
    LinearWorker *worker = self;
    const Model *base = &worker->model->base;
    if (gradient && overwrite)
        memset(gradient, 0, base->layout.size * sizeof(double));
    double sum = 0, *slope = gradient ? worker->z : NULL;
    for (size_t first = 0; first < block->count;) {
        Block strip = strip_at(worker->model, block, first);
        forward(worker, &strip, worker->params, worker->z);
        sum += loss_rows(&base->loss, block_loss_rows(&strip, worker->z), slope, NULL, false);
        if (gradient)
            backward(worker, &strip, slope, gradient);
        first += strip.count;
    }
    return sum;
}

double linear_derivatives(LinearWorker *worker, const Block *block, bool exact, double *gradient) {
    forward(worker, block, worker->params, worker->z);
    double sum = loss_rows(&worker->model->base.loss, block_loss_rows(block, worker->z), worker->z,
                           worker->curvature, exact);
    if (gradient)
        backward(worker, block, worker->z, gradient);
    return sum;
}

void linear_product(void *self, const Block *block, const double *direction, bool exact,
                    double *product) {
    LinearWorker *worker = self;
    for (size_t first = 0; first < block->count;) {
        Block strip = strip_at(worker->model, block, first);
        linear_derivatives(worker, &strip, exact, NULL);
        forward(worker, &strip, direction, worker->change);
        loss_apply_curvature(&worker->model->base.loss, block_loss_rows(&strip, worker->z),
                             worker->curvature, worker->change);
        backward(worker, &strip, worker->change, product);
        first += strip.count;
    }
}
