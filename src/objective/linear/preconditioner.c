/* The Estimator of a linear model: builds the estimate M of its curvature, and multiplies by M and
 * by its inverse. See estimate.h for the notation. */
#include "core/sizes.h"
#include "kernel/cholesky.h"
#include "objective/linear/estimate.h"
#include "objective/linear_preconditioner.h"
#include "optim/linalg/vector.h"
#include "os/parallel.h"

#include <math.h>

static bool build(Estimate *self, const Estimation *request, bool has_moments, Error *error) {
    if (!has_moments && !estimate_moments(self, error))
        return false;
    estimate_choose_working_set(self, request);
    if (self->plan.rows &&
        !(self->plan.by_rows ? estimate_by_rows : estimate_matrices)(self, error))
        return false;
    if (self->plan.rows) /* it is 0 too where the factoring failed */
        return true;
    self->plan.kind = ESTIMATE_SCALES;
    if (self->plan.by_rows)
        estimate_choose_working_set(self, request);
    if (!request->gradient && estimate_is_wide(self))
        estimate_penalty_scales(self);
    return true;
}

static bool update(Estimator *base, Estimation *request, Error *error) {
    Estimate *self = (Estimate *)base;
    const Objective *objective = &self->data->base;
    EstimatePlan plan = estimate_plan(self, request);
    bool narrow = plan.order < self->width, sound = true;
    /* A quadratic has the same curvature at any x. */
    bool has_moments =
        self->x && objective->quadratic && plan.moment_rows == self->plan.moment_rows;
    if (!has_moments || narrow || plan.rows != self->plan.rows || plan.order != self->plan.order ||
        plan.kind != self->plan.kind || plan.by_rows != self->plan.by_rows) {
        self->plan = plan;
        self->x = request->x;
        sound = build(self, request, has_moments, error);
        self->x = sound ? request->x : NULL;
    }
    request->lasts_until = plan.lasts_until;
    request->covered = narrow ? self->covered : NULL;
    request->count = self->model->base.loss.outputs * plan.order;
    request->kind = self->plan.kind;
    return sound;
}

/* One output's share of a vector of the covered parameters, with its block. */
typedef struct {
    size_t features;
    double *weights, *bias; /* `bias` points to a spare 0 where the model has none */
    const double *shift, *scale;
    double bias_scale;
    size_t block;  /* which of the estimate's parts */
    void *scratch; /* for one block */
} Part;

static double *biases_of(const Estimate *self, double *vector) {
    return vector + self->model->base.loss.outputs * estimate_features(self);
}

static Part part_of(const Estimate *self, size_t output, double *vector, double *spare,
                    void *scratch) {
    size_t features = estimate_features(self), order = self->plan.order;
    size_t part = self->plan.parts > 1 ? output : 0;
    const double *scale = self->covered_scale + part * order;
    *spare = 0;
    return (Part){features,
                  vector + output * features,
                  self->model->bias ? biases_of(self, vector) + output : spare,
                  self->covered_shift + part * order,
                  scale,
                  self->model->bias ? scale[features] : 1,
                  part,
                  scratch};
}

static double *entry_of(const Part *part, size_t i) {
    return i < part->features ? &part->weights[i] : part->bias;
}

/* Multiplies the part by C or its inverse. Single precision needs numbers near 1. */
static void apply_matrix(const Estimate *self, const Part *part,
                         void (*apply)(Element, size_t, const void *, void *)) {
    Element real = self->plan.real;
    size_t order = self->plan.order;
    double size = 0;
    for (size_t i = 0; i < order; i++)
        size += fabs(*entry_of(part, i));
    if (size == 0)
        return;
    for (size_t i = 0; i < order; i++)
        real_set(part->scratch, real, i, *entry_of(part, i) / size);
    apply(real, order, estimate_matrix(self, part->block), part->scratch);
    for (size_t i = 0; i < order; i++)
        *entry_of(part, i) = real_get(part->scratch, real, i) * size;
}

static void solve_part(const Estimate *self, const Part *part) {
    double bias = *part->bias;
    for (size_t j = 0; j < part->features; j++)
        part->weights[j] = (part->weights[j] - part->shift[j] * bias) * part->scale[j];
    *part->bias *= part->bias_scale;
    if (self->plan.by_rows && self->plan.rows)
        estimate_solve_by_rows(self, part->block, part->weights);
    else if (self->plan.rows)
        apply_matrix(self, part, cholesky_solve);
    else
        estimate_apply_levels(self, part->block, true, part->weights);
    vector_multiply(part->features, part->weights, part->scale, part->weights);
    *part->bias *= part->bias_scale;
    *part->bias -= vector_dot(part->features, part->shift, part->weights);
}

static void multiply_part(const Estimate *self, const Part *part) {
    *part->bias += vector_dot(part->features, part->shift, part->weights);
    *part->bias /= part->bias_scale;
    for (size_t j = 0; j < part->features; j++)
        part->weights[j] /= part->scale[j];
    if (self->plan.rows)
        apply_matrix(self, part, cholesky_multiply);
    else
        estimate_apply_levels(self, part->block, false, part->weights);
    double bias = *part->bias /= part->bias_scale;
    for (size_t j = 0; j < part->features; j++)
        part->weights[j] = part->weights[j] / part->scale[j] + part->shift[j] * bias;
}

typedef struct {
    const Estimate *self;
    bool inverse, distributed;
    double *vector;
    size_t tasks;
} Applying;

static void apply_share(void *context, size_t task) {
    const Applying *job = context;
    const Estimate *self = job->self;
    for (size_t k = task; k < self->model->base.loss.outputs; k += job->tasks) {
        double spare;
        Part part = part_of(self, k, job->vector, &spare, self->workers[task].row);
        if (job->distributed && (k < self->first_part || k >= self->first_part + self->own_parts)) {
            vector_zero(part.features, part.weights);
            *part.bias = 0;
        } else {
            (job->inverse ? solve_part : multiply_part)(self, &part);
        }
    }
}

/* A C that is kept as its rows has threads of its own. */
static void apply_blocks(const Estimate *self, bool inverse, double *vector) {
    const Context *context = self->data->context;
    size_t outputs = self->model->base.loss.outputs, order = self->plan.order;
    bool factored = self->plan.rows > 0 && !self->plan.by_rows;
    double flops = factored ? 4 * (double)(outputs * order * order) : 0;
    Applying job = {self, inverse, self->plan.rows > 0 && self->distributed, vector,
                    size_min(outputs, parallel_tasks(context->threads, flops))};
    parallel_run(job.tasks, apply_share, &job);
    if (job.distributed)
        comm_sum(context->comm, vector, outputs * order, ELEMENT_F64);
}

/* Takes the mean over the classes out of a vector, and leaves it in `mean`: a block's width. */
static void centre_classes(const Estimate *self, double *vector, double *mean) {
    size_t features = estimate_features(self), classes = self->model->base.loss.outputs;
    vector_zero(features, mean);
    for (size_t k = 0; k < classes; k++)
        vector_add(features, mean, 1 / (double)classes, vector + k * features, mean);
    for (size_t k = 0; k < classes; k++)
        vector_add(features, vector + k * features, -1, mean, vector + k * features);
    if (!self->model->bias)
        return;
    double *bias = biases_of(self, vector);
    mean[features] = loss_sum(classes, bias) / (double)classes;
    for (size_t k = 0; k < classes; k++)
        bias[k] -= mean[features];
}

/* Adding the same to every class changes no probability, so along such a direction only the l2
 * penalty curves J, which the blocks cannot know. Where --l1 or a bound gives a reason to move that
 * way, a little curvature is assumed. */
static double common_curvature(const Estimate *self, size_t j) {
    const Objective *objective = &self->data->base;
    double assumed = objective->l1 || objective->lower ? 1e-3 : 0;
    return estimate_penalty(self, 0, estimate_entry(self, j)) +
           assumed / pow(self->covered_scale[j], 2);
}

static void apply(const Estimate *self, bool inverse, const double *in, double *out) {
    const LinearModel *model = self->model;
    size_t features = estimate_features(self), outputs = model->base.loss.outputs;
    bool softmax = loss_is_softmax(&model->base.loss);
    double *common = self->class_mean;
    vector_copy(outputs * self->plan.order, in, out);
    if (softmax)
        centre_classes(self, out, common);
    apply_blocks(self, inverse, out);
    if (!softmax)
        return;
    centre_classes(self, out, self->vector);
    for (size_t j = 0; j < self->plan.order; j++) {
        double curvature = common_curvature(self, j);
        common[j] = !inverse ? common[j] * curvature : curvature > 0 ? common[j] / curvature : 0;
    }
    for (size_t k = 0; k < outputs; k++) {
        vector_add(features, out + k * features, 1, common, out + k * features);
        if (model->bias)
            biases_of(self, out)[k] += common[features];
    }
}

static void solve(Estimator *base, const double *in, double *out) {
    apply((Estimate *)base, true, in, out);
}

static void multiply(Estimator *base, const double *in, double *out) {
    apply((Estimate *)base, false, in, out);
}

/* As if C were the identity. */
static void diagonal(Estimator *base, double *out) {
    const Estimate *self = (Estimate *)base;
    const LinearModel *model = self->model;
    size_t features = model->base.features;
    for (size_t k = 0; k < model->base.loss.outputs; k++) {
        size_t at = self->plan.parts > 1 ? k * self->width : 0;
        const double *shift = self->shift + at, *scale = self->scale + at;
        double curvature = model->bias ? out[model->weights + k] = 1 / pow(scale[features], 2) : 0;
        for (size_t j = 0; j < features; j++)
            out[k * features + j] = 1 / pow(scale[j], 2) + shift[j] * shift[j] * curvature;
    }
}

static ModelFall minimise(Estimator *base, const double *gradient, double *x) {
    return estimate_minimise((Estimate *)base, gradient, x);
}

/* Room for matrices costs no memory until a plan calls for them. */
static void allocate(Estimate *self, Pool *pool) {
    const Model *model = &self->model->base;
    size_t outputs = model->loss.outputs, threads = (size_t)self->data->context->threads;
    double all = (double)outputs * pow((double)self->width, 2);
    size_t values = self->model->sparse ? 0 : model->block_rows * model->features;
    self->most_numbers = (size_t)fmin(all, ESTIMATE_MOST_NUMBERS);
    self->covered = POOL_NEW(pool, size_t, outputs * (self->width + 1));
    self->place = POOL_NEW(pool, int32_t, self->model->sparse ? model->features : 0);
    self->violations = POOL_NEW(pool, double, 2 * self->width);
    self->covered_shift = POOL_NEW(pool, double, outputs * self->width);
    self->covered_scale = POOL_NEW(pool, double, outputs * self->width);
    self->shift = POOL_NEW(pool, double, outputs * self->width);
    self->scale = POOL_NEW(pool, double, outputs * self->width);
    self->mean_curvature = POOL_NEW(pool, double, outputs);
    self->factors = pool_reserve(pool, self->most_numbers, sizeof(double));
    self->vector = POOL_NEW(pool, double, self->width);
    self->zeros = POOL_NEW(pool, double, self->width);
    self->sweeping = POOL_SCRATCH(pool, double, SWEEPING_VECTORS * self->width);
    self->free = POOL_NEW(pool, size_t, self->width);
    self->class_mean = POOL_NEW(pool, double, self->width);
    self->workers = POOL_NEW(pool, EstimateWorker, threads);
    for (size_t thread = 0; self->workers && thread < threads; thread++)
        self->workers[thread] =
            (EstimateWorker){.z = POOL_NEW(pool, double, model->block_rows *outputs),
                             .curvature = POOL_SCRATCH(pool, double, model->block_rows *outputs),
                             .squares = POOL_SCRATCH(pool, double, values),
                             .row = POOL_NEW(pool, double, self->width),
                             .panels = pool_reserve(pool, self->most_numbers, sizeof(double)),
                             .waiting = POOL_NEW(pool, size_t, outputs)};
}

bool linear_preconditioner_attach(DataObjective *objective, Error *error) {
    Pool *pool = objective->context->pool;
    const LinearModel *model = (const LinearModel *)objective->model;
    Estimate *self = pool_object(pool, sizeof *self, error);
    if (!self)
        return false;
    *self = (Estimate){{update, solve, multiply, diagonal, minimise},
                       objective,
                       model,
                       .width = model->base.features + model->bias};
    allocate(self, pool);
    objective->base.estimator = &self->base;
    return pool_ok(pool, error);
}
