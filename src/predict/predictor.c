/* A saved model's predictions for one block of rows, in the user's units. */
#include "predict/fitted.h"

#include "kernel/combine.h"
#include "kernel/gather.h"

static bool scales_targets(const Fitted *fitted) {
    return fitted->scaling.y_scale && fitted->scaling.y_shift;
}

bool predictor_init(Predictor *predictor, const Fitted *fitted, Pool *pool, Error *error) {
    const Model *model = fitted->model;
    size_t count = model->block_rows * model->loss.outputs;
    double *outputs = POOL_NEW(pool, double, count);
    *predictor = (Predictor){fitted, model->ops->create_worker(model, pool, error), outputs,
                             .z = scales_targets(fitted) ? POOL_NEW(pool, double, count) : outputs};
    if (fitted->fits) {
        predictor->params = POOL_NEW(pool, double, model->layout.size);
        predictor->weights = POOL_NEW(pool, double, model->block_rows);
    }
    if (!predictor->worker || !pool_ok(pool, error))
        return false;
    model->ops->set_params(predictor->worker, fitted->params);
    return !fitted->ensemble.count ||
           (predictor->committee =
                committee_create(&fitted->ensemble, model, predictor->worker, pool, error));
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

/* Each run of rows with the parameters of its own fit. */
static void predict_by_fit(Predictor *predictor, const Block *block) {
    const Fitted *fitted = predictor->fitted;
    const ModelOps *ops = fitted->model->ops;
    predictor->unfitted = 0;
    for (size_t first = 0, end = 0; first < block->count; first = end) {
        size_t fit = fit_lookup_row(fitted->fits, block, end++);
        while (end < block->count && fit_lookup_row(fitted->fits, block, end) == fit)
            end++;
        bool found = fit_lookup_params(fitted->fits, fit, predictor->params);
        Block run = block_slice(block, fitted->schema->features, fitted->schema->targets, first,
                                end - first);
        ops->set_params(predictor->worker, predictor->params);
        ops->predict(predictor->worker, &run, predictor->outputs + first);
        for (size_t row = first; row < end; row++) {
            predictor->outputs[row] = found ? predictor->outputs[row] : NAN;
            predictor->weights[row] = !found ? 0 : block->weight ? block->weight[row] : 1;
            predictor->unfitted += !found;
        }
    }
}

void predictor_run(Predictor *predictor, const Block *block, double *response) {
    const Model *model = predictor->fitted->model;
    const BlockFormat *scaling = &predictor->fitted->scaling;
    if (predictor->committee) {
        committee_predict(predictor->committee, block, predictor->outputs);
    } else if (predictor->fitted->fits) {
        predict_by_fit(predictor, block);
    } else {
        model->ops->predict(predictor->worker, block, predictor->outputs);
        loss_apply_offsets(&model->loss, block_loss_rows(block, predictor->outputs),
                           predictor->outputs);
    }
    if (scales_targets(predictor->fitted)) {
        memcpy(predictor->z, predictor->outputs,
               block->count * model->loss.outputs * sizeof(double));
        loss_unscale(&model->loss, block->count, scaling->y_shift, scaling->y_scale, predictor->z);
    }
    if (response)
        loss_response(&model->loss, block->count, predictor->z, response);
}

void predictor_spread(const Predictor *predictor, size_t row, bool blank, double *spread) {
    const Fitted *fitted = predictor->fitted;
    const Loss *loss = &fitted->model->loss;
    for (size_t k = 0, at = row * loss->outputs; k < loss->outputs; k++, at++)
        spread[k] =
            blank || isnan(predictor->z[at])
                ? NAN
                : committee_spread(predictor->committee)[at] *
                      (scales_targets(fitted) ? fitted->scaling.y_scale[k % loss_targets(loss)]
                                              : 1);
}

size_t predictor_class(const Predictor *predictor, size_t label) {
    size_t cells = predictor->fitted->schema->targets, best = 0;
    size_t outputs = predictor->fitted->model->loss.outputs;
    const double *z = predictor->z + label / cells * outputs + label % cells;
    for (size_t k = 1; k < outputs / cells; k++)
        best = z[k * cells] > z[best * cells] ? k : best;
    return outputs == 1 ? z[0] > 0 : best;
}

const double *predictor_targets(const Predictor *predictor, const Block *block, double *room) {
    const ModelOps *ops = predictor->fitted->model->ops;
    if (ops->targets)
        ops->targets(predictor->worker, block, room);
    return ops->targets ? room : block->y;
}

double predictor_loss(const Predictor *predictor, const Block *block, const double *y,
                      double *room) {
    const Fitted *fitted = predictor->fitted;
    const Loss *loss = &fitted->model->loss;
    const double *shift = fitted->scaling.y_shift, *scale = fitted->scaling.y_scale;
    for (size_t i = 0; scales_targets(fitted) && i < block->count; i++)
        for (size_t k = 0, at = i * loss_targets(loss); k < loss_targets(loss); k++, at++)
            room[at] = (y[at] - shift[k]) / (scale[k] > 0 ? scale[k] : 1);
    LossRows rows = block_loss_rows(block, predictor->outputs);
    rows.offset = NULL; /* the outputs have them */
    rows.y = scales_targets(fitted) ? room : y;
    return loss_rows(loss, rows, NULL, NULL, false);
}

/* An activation such as ReLU could turn a missing value into a plausible number. */
void predictor_blank_missing(const Predictor *predictor, const Block *block, double *response) {
    const Model *model = predictor->fitted->model;
    size_t width = loss_response_width(&model->loss),
           features = predictor->fitted->schema->features;
    const int64_t *starts = block->row_start;
    size_t first = block_row_start(block, features, 0);
    if (isfinite(gather_kernels()->largest(element_at(block->x, block->type, first), block->type,
                                           block_row_start(block, features, block->count) - first)))
        return;
    for (size_t i = 0; i < block->count; i++) {
        const void *row =
            element_at(block->x, block->type, starts ? (size_t)starts[i] : i * features);
        size_t count = starts ? (size_t)(starts[i + 1] - starts[i]) : features;
        if (isnan(combine(block->type)->squared_norm(count, row)))
            for (size_t k = 0; k < width; k++)
                response[i * width + k] = NAN;
    }
}
