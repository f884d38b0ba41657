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
