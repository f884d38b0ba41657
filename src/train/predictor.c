#include "train/fitted.h"

#include "kernel/combine.h"

bool predictor_init(Predictor *predictor, const Fitted *fitted, Pool *pool, Error *error) {
    const Model *model = fitted->model;
    *predictor = (Predictor){fitted, model->ops->create_worker(model, pool, error),
                             POOL_NEW(pool, double, model->block_rows * model->loss.outputs)};
    if (!predictor->worker || !pool_ok(pool, error))
        return false;
    model->ops->set_params(predictor->worker, fitted->params);
    return true;
}

BlockFormat fitted_block_format(const Fitted *fitted) {
    return (BlockFormat){.type = fitted->model->input,
                         .most_rows = fitted->model->block_rows,
                         .x_shift = fitted->scaling.x_shift,
                         .x_scale = fitted->scaling.x_scale};
}

Block fitted_block(const Fitted *fitted, size_t rows, const double *x, void *room) {
    const double *shift = fitted->scaling.x_shift, *scale = fitted->scaling.x_scale;
    size_t features = fitted->schema->features;
    Block block = {.count = rows, .type = fitted->model->input, .x = x};
    bool scales = shift && scale;
    if (!scales && block.type == ELEMENT_F64)
        return block;
    for (size_t at = 0; at < rows * features; at += features)
        for (size_t j = 0; j < features; j++)
            real_set(room, block.type, at + j,
                     scales ? (x[at + j] - shift[j]) / scale[j] : x[at + j]);
    block.x = room;
    return block;
}

void predictor_run(Predictor *predictor, const Block *block, double *response) {
    const Model *model = predictor->fitted->model;
    const BlockFormat *scaling = &predictor->fitted->scaling;
    size_t outputs = model->loss.outputs;
    model->ops->predict(predictor->worker, block, predictor->z);
    for (size_t i = 0; scaling->y_scale && scaling->y_shift && i < block->count; i++)
        for (size_t k = 0; k < outputs; k++) {
            double *z = predictor->z + i * outputs + k;
            *z = *z * scaling->y_scale[k] + scaling->y_shift[k];
        }
    if (response)
        loss_response(&model->loss, block->count, predictor->z, response);
}

size_t predictor_class(const Predictor *predictor, size_t row) {
    size_t outputs = predictor->fitted->model->loss.outputs, best = 0;
    const double *z = predictor->z + row * outputs;
    for (size_t k = 1; k < outputs; k++)
        best = z[k] > z[best] ? k : best;
    return outputs == 1 ? z[0] > 0 : best;
}

const double *predictor_targets(const Predictor *predictor, const Block *block, double *room) {
    const ModelOps *ops = predictor->fitted->model->ops;
    if (ops->targets)
        ops->targets(predictor->worker, block, room);
    return ops->targets ? room : block->y;
}

/* An activation such as ReLU could turn a missing value into a plausible number. */
void predictor_blank_missing(const Predictor *predictor, const Block *block, double *response) {
    const Model *model = predictor->fitted->model;
    size_t width = loss_response_width(&model->loss),
           features = predictor->fitted->schema->features;
    for (size_t i = 0; !block->row_start && i < block->count; i++) {
        const void *row = element_at(block->x, block->type, i * features);
        if (isnan(combine(block->type)->squared_norm(features, row)))
            for (size_t k = 0; k < width; k++)
                response[i * width + k] = NAN;
    }
}
