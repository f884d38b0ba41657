/* Builds a linear model and its workers. */
#include "core/sizes.h"
#include "kernel/combine.h"
#include "model/linear/worker.h"

/* A block's rows, and its outputs, each fit any second-level cache. */
enum { BLOCK_BYTES = 256 << 10, BLOCK_OUTPUTS = 1 << 16 };

static void *create_worker(const Model *base, Pool *pool, Error *error) {
    const LinearModel *model = (const LinearModel *)base;
    LinearWorker *worker = pool_object(pool, sizeof *worker, error);
    if (!worker)
        return NULL;
    size_t outputs = base->block_rows * base->loss.outputs;
    size_t values = model->sparse ? 0 : base->block_rows * base->features;
    *worker =
        (LinearWorker){.model = model,
                       .z = POOL_SCRATCH(pool, double, outputs),
                       .curvature = POOL_SCRATCH(pool, double, outputs),
                       .change = POOL_SCRATCH(pool, double, outputs),
                       .factors = POOL_SCRATCH(pool, double, base->block_rows),
                       .column_sums = POOL_NEW(pool, double, model->sparse ? 0 : base->features),
                       .wide = POOL_SCRATCH(pool, double, values),
                       .weighted = POOL_SCRATCH(pool, double, values)};
    if (base->gains_by_roughness) {
        worker->rough_weights = POOL_SCRATCH(pool, float, model->weights);
        worker->rough_slope = POOL_SCRATCH(pool, float, outputs);
    }
    return pool_ok(pool, error) ? worker : NULL;
}

static void set_params(void *self, const void *params) {
    LinearWorker *worker = self;
    worker->params = params;
    worker->rough = false;
}

static void roughen(void *self) {
    LinearWorker *worker = self;
    combine(ELEMENT_F32)
        ->from_doubles(worker->model->weights, worker->params, worker->rough_weights);
    worker->rough = true;
}

static void jacobian(void *worker, const Block *block, double *rows) {
    const LinearModel *model = ((LinearWorker *)worker)->model;
    size_t features = model->base.features, size = model->base.layout.size;
    memset(rows, 0, block->count * size * sizeof *rows);
    for (size_t row = 0; row < block->count; row++, rows += size) {
        size_t first = block_row_start(block, features, row);
        for (size_t k = first; k < block_row_start(block, features, row + 1); k++)
            rows[block->row_start ? (size_t)block->column[k] : k - first] +=
                real_get(block->x, block->type, k);
        if (model->bias)
            rows[features] = 1;
    }
}

static size_t block_rows(LinearShape shape) {
    size_t row_bytes = size_max(shape.features, 1) * element_size(shape.input);
    size_t rows = shape.sparse ? 512 : BLOCK_BYTES / row_bytes;
    return round_up(size_clamp(size_min(rows, BLOCK_OUTPUTS / shape.loss.outputs), 64, 2048), 64);
}

/* With few outputs a pass waits for the memory, whatever its arithmetic. */
static bool gains_by_roughness(LinearShape shape) {
    return !shape.sparse && shape.input == ELEMENT_F32 && shape.features >= ROUGH_LEAST_FEATURES &&
           shape.loss.outputs > 2;
}

LinearModel *linear_model_create(LinearShape shape, Pool *pool, Error *error) {
    static const ModelOps ops = {.create_worker = create_worker,
                                 .set_params = set_params,
                                 .predict = linear_predict,
                                 .loss = linear_loss,
                                 .roughen = roughen,
                                 .product = linear_product,
                                 .curvature = linear_curvature,
                                 .linearize = linear_linearize,
                                 .jacobian = jacobian};
    LinearModel *model = pool_object(pool, sizeof *model, error);
    if (!model)
        return NULL;
    size_t outputs = shape.loss.outputs;
    double values = shape.sparse ? shape.values_per_row : (double)shape.features;
    *model = (LinearModel){.base = {.ops = &ops,
                                    .loss = shape.loss,
                                    .features = shape.features,
                                    .precision = ELEMENT_F64,
                                    .input = shape.input,
                                    .block_rows = block_rows(shape),
                                    .exact_curvature = loss_has_exact_curvature(&shape.loss),
                                    .gains_by_roughness = gains_by_roughness(shape),
                                    .flops_per_row = 4 * (values + 1) * (double)outputs},
                           .bias = shape.bias,
                           .sparse = shape.sparse,
                           .weights = outputs * shape.features};
    layout_add_matrix(&model->base.layout, pool, "weight", outputs, shape.features);
    if (shape.bias)
        layout_add_bias(&model->base.layout, pool, "bias", outputs);
    return pool_ok(pool, error) ? model : NULL;
}
