/* Applies the estimate. See estimate.h for the notation. */
#include "core/sizes.h"
#include "kernel/cholesky.h"
#include "objective/linear/estimate.h"
#include "objective/linear_preconditioner.h"
#include "optim/vector.h"

#include <math.h>

static Estimate *estimate_of(const Objective *objective) {
    return ((const DataObjective *)objective)->extension;
}

static bool estimate_curvature(Objective *objective, const double *x, double passes_made,
                               double *lasts_until, Error *error) {
    Estimate *self = estimate_of(objective);
    EstimatePlan plan = estimate_plan(self, passes_made);
    *lasts_until = plan.lasts_until;
    if (self->x && objective->quadratic && plan.rows == self->plan.rows &&
        plan.real == self->plan.real)
        return true;
    self->plan = plan;
    self->x = x;
    bool sound = estimate_moments(self, error) && (!plan.rows || estimate_matrices(self, error));
    self->x = sound ? x : NULL;
    return sound;
}

/* One output's share of a vector of parameters, with its block. */
typedef struct {
    size_t features;
    double *weights, *bias; /* `bias` points to a spare 0 where the model has none */
    const double *shift, *scale;
    double bias_scale;
    const void *factor;
} Part;

static Part part_of(const Estimate *self, size_t output, double *vector, double *spare) {
    size_t features = self->model->base.features, part = self->plan.parts > 1 ? output : 0;
    const double *scale = self->scale + part * self->order;
    *spare = 0;
    return (Part){features,
                  vector + output * features,
                  self->model->bias ? vector + self->model->weights + output : spare,
                  self->shift + part * self->order,
                  scale,
                  self->model->bias ? scale[features] : 1,
                  element_at(self->factors, self->plan.real, part * self->order * self->order)};
}

/* Multiplies the part by C or its inverse. Single precision needs numbers near 1. */
static void apply_matrix(const Estimate *self, const Part *part,
                         void (*apply)(Element, size_t, const void *, void *)) {
    if (self->plan.rows == 0)
        return;
    Element real = self->plan.real;
    double size =
        fmax(fmax(vector_largest(part->features, part->weights), fabs(*part->bias)), 1e-300);
    for (size_t j = 0; j < self->order; j++)
        real_set(self->vector, real, j,
                 (j < part->features ? part->weights[j] : *part->bias) / size);
    apply(real, self->order, part->factor, self->vector);
    for (size_t j = 0; j < self->order; j++)
        *(j < part->features ? &part->weights[j] : part->bias) =
            real_get(self->vector, real, j) * size;
}

/* Adding the same to every class changes no probability, so along such a direction only the penalty
 * bends J, which the blocks cannot know. This takes the classes' mean out of a vector, and leaves
 * that of the weights in `mean`. */
static void centre_classes(const Estimate *self, double *vector, double *mean) {
    size_t features = self->model->base.features, classes = self->model->base.loss.outputs;
    vector_zero(features, mean);
    for (size_t k = 0; k < classes; k++)
        vector_add(features, mean, 1 / (double)classes, vector + k * features, mean);
    for (size_t k = 0; k < classes; k++)
        vector_add(features, vector + k * features, -1, mean, vector + k * features);
    double *bias = vector + self->model->weights;
    double mean_bias = self->model->bias ? loss_sum(classes, bias) / (double)classes : 0;
    for (size_t k = 0; self->model->bias && k < classes; k++)
        bias[k] -= mean_bias;
}

static void precondition(Objective *objective, const double *in, double *out) {
    const Estimate *self = estimate_of(objective);
    size_t features = self->model->base.features, outputs = self->model->base.loss.outputs;
    bool centres =
        self->model->base.loss.kind == LOSS_SOFTMAX && !objective->lower && !objective->l1;
    vector_copy(objective->size, in, out);
    if (centres)
        centre_classes(self, out, self->class_mean);
    for (size_t k = 0; k < outputs; k++) {
        double spare;
        Part part = part_of(self, k, out, &spare);
        double bias = *part.bias;
        for (size_t j = 0; j < features; j++)
            part.weights[j] = (part.weights[j] - part.shift[j] * bias) * part.scale[j];
        *part.bias *= part.bias_scale;
        apply_matrix(self, &part, cholesky_solve);
        vector_multiply(features, part.weights, part.scale, part.weights);
        *part.bias = *part.bias * part.bias_scale - vector_dot(features, part.shift, part.weights);
    }
    if (centres)
        centre_classes(self, out, self->vector);
    const double *l2 = self->data->l2;
    for (size_t k = 0; centres && l2 && k < outputs; k++)
        for (size_t j = 0; j < features; j++)
            out[k * features + j] += l2[j] > 0 ? self->class_mean[j] / l2[j] : 0;
}

static void estimate_times(Objective *objective, const double *in, double *out) {
    const Estimate *self = estimate_of(objective);
    size_t features = self->model->base.features;
    vector_copy(objective->size, in, out);
    for (size_t k = 0; k < self->model->base.loss.outputs; k++) {
        double spare;
        Part part = part_of(self, k, out, &spare);
        *part.bias =
            (*part.bias + vector_dot(features, part.shift, part.weights)) / part.bias_scale;
        for (size_t j = 0; j < features; j++)
            part.weights[j] /= part.scale[j];
        apply_matrix(self, &part, cholesky_multiply);
        double bias = *part.bias /= part.bias_scale;
        for (size_t j = 0; j < features; j++)
            part.weights[j] = part.weights[j] / part.scale[j] + part.shift[j] * bias;
    }
}

/* As if C were the identity. */
static void estimate_diagonal(Objective *objective, double *out) {
    const Estimate *self = estimate_of(objective);
    for (size_t k = 0; k < self->model->base.loss.outputs; k++) {
        double spare;
        Part part = part_of(self, k, out, &spare);
        double bend = *part.bias = 1 / (part.bias_scale * part.bias_scale);
        for (size_t j = 0; j < part.features; j++)
            part.weights[j] =
                1 / (part.scale[j] * part.scale[j]) + part.shift[j] * part.shift[j] * bend;
    }
}

/* Room for matrices costs no memory until a plan calls for them. */
static void allocate(Estimate *self, Pool *pool) {
    const Model *model = &self->model->base;
    size_t outputs = model->loss.outputs, threads = (size_t)self->data->context->threads;
    size_t room = ESTIMATE_MOST_NUMBERS / size_max(self->order * self->order, 1);
    self->most_parts = self->order == 0 ? 0 : room >= outputs ? outputs : size_min(room, 1);
    self->panel_rows =
        size_clamp(self->most_parts > 16 ? self->order / 2 : PANEL_ROWS, 16, PANEL_ROWS);
    self->shift = POOL_NEW(pool, double, outputs * self->order);
    self->scale = POOL_NEW(pool, double, outputs * self->order);
    self->mean_bend = POOL_NEW(pool, double, outputs);
    self->factors = POOL_NEW(pool, double, self->most_parts * self->order * self->order);
    self->vector = POOL_NEW(pool, double, self->order);
    self->class_mean = POOL_NEW(pool, double, self->order);
    self->workers = POOL_NEW(pool, EstimateWorker, threads);
    for (size_t thread = 0; self->workers && thread < threads; thread++)
        self->workers[thread] = (EstimateWorker){
            .z = POOL_NEW(pool, double, model->block_rows *outputs),
            .bend = POOL_NEW(pool, double, model->block_rows *outputs),
            .panels = POOL_NEW(pool, double, self->most_parts * self->panel_rows * self->order),
            .waiting = POOL_NEW(pool, size_t, outputs)};
}

bool linear_preconditioner_attach(DataObjective *objective, Error *error) {
    Pool *pool = objective->context->pool;
    const LinearModel *model = (const LinearModel *)objective->model;
    Estimate *self = pool_object(pool, sizeof *self, error);
    if (!self)
        return false;
    *self = (Estimate){objective, model, model->base.features + model->bias,
                       .ops = *objective->base.ops};
    allocate(self, pool);
    self->ops.estimate_curvature = estimate_curvature;
    self->ops.precondition = precondition;
    self->ops.estimate_times = estimate_times;
    self->ops.estimate_diagonal = estimate_diagonal;
    objective->extension = self;
    objective->base.ops = &self->ops;
    objective->base.offers |= OFFERS_PRECONDITIONER;
    return pool_ok(pool, error);
}
