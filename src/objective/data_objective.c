#include "objective/data_objective.h"

#include "core/random.h"
#include "core/sizes.h"
#include "kernel/combine.h"
#include "objective/data_terms.h"
#include "objective/descent.h"
#include "objective/factor.h"
#include "objective/node_team.h"

static Terms terms_at(DataObjective *self, const double *x) {
    Terms terms = {.objective = self, .params = x, .type = ELEMENT_F64};
    if (self->scratch->params) {
        combine(self->model->precision)->from_doubles(self->base.size, x, self->scratch->params);
        terms.params = self->scratch->params;
    }
    return terms;
}

static void finish_matrix(const DataObjective *self, const double *upper, double mean,
                          double *matrix) {
    size_t n = self->base.size;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = i; j < n; j++)
            matrix[i * n + j] = matrix[j * n + i] = upper[i * n + j] * mean;
        matrix[i * n + i] += self->l2 ? self->l2[i] : 0;
    }
}

/* The penalty joins the factor as the rows [sqrt(l2) | sqrt(l2) * x]. */
static void finish_factor(const DataObjective *self, const double *x, double *factor, double mean,
                          Evaluation *evaluation) {
    size_t n = self->base.size, order = n + 1;
    double *matrix = evaluation->matrix;
    combine(ELEMENT_F64)->add_scale(order * order, factor, NULL, sqrt(mean), factor);
    if (self->l2) {
        memset(matrix, 0, order * order * sizeof *matrix);
        for (size_t i = 0; i < n; i++) {
            matrix[i * order + i] = sqrt(self->l2[i]);
            matrix[n * order + i] = sqrt(self->l2[i]) * x[i];
        }
        factor_absorb(order, factor, order, matrix, true, self->scratch->factoring[0]);
    }
    for (size_t i = 0; i < order; i++)
        for (size_t j = 0; j < order; j++)
            matrix[i * order + j] = j >= i ? factor[j * order + i] : 0;
    for (size_t j = 0; evaluation->gradient && j < n; j++) {
        evaluation->gradient[j] = 0;
        for (size_t i = 0; i <= j; i++)
            evaluation->gradient[j] += factor[j * order + i] * factor[n * order + i];
    }
}

static Summand summand_for(Terms *terms, const Evaluation *evaluation, Error *error) {
    size_t n = terms->objective->base.size;
    if (evaluation->curvature == CURVATURE_NONE) {
        terms->vector_count = evaluation->gradient ? n : 0;
        terms->rough = evaluation->rough && terms->objective->model->gains_by_roughness;
        return loss_summand(terms);
    }
    if (evaluation->curvature == CURVATURE_FACTOR) {
        terms->matrix_count = (n + 1) * (n + 1);
        prepare_factoring(terms->objective, error); /* the sum agrees on a failure */
        return factor_summand(terms);
    }
    terms->vector_count = round_up(n, 8);
    terms->matrix_count = n * n;
    terms->exact = evaluation->curvature == CURVATURE_HESSIAN;
    return curvature_summand(terms);
}

bool data_objective_evaluate(DataObjective *self, const double *x, Evaluation *evaluation,
                             Error *error) {
    Objective *base = &self->base;
    Rows rows = self->rows;
    size_t global_rows = self->global_rows;
    if (evaluation->sample_rows && !base->batched) {
        row_sum_sample(self->sum, evaluation->sample_rows, random_key(0, "sample"), &rows, error);
        global_rows = size_min(global_rows, evaluation->sample_rows);
    }
    Terms terms = terms_at(self, x);
    Summand summand = summand_for(&terms, evaluation, error);
    if (base->batched && !terms_train(&terms, error))
        return false;
    double *sums = row_sum(self->sum, rows, &summand, error);
    if (!sums)
        return false;

    const double *tail = sums + terms_tail(&terms);
    double mean = data_objective_account(self, global_rows, tail[TAIL_WEIGHT]);
    double *gradient = terms.vector_count ? evaluation->gradient : NULL;
    base->evaluations++;
    evaluation->value = tail[TAIL_LOSS] * mean;
    if (gradient)
        combine(ELEMENT_F64)->add_scale(base->size, sums, NULL, mean, gradient);
    if (self->l2)
        evaluation->value += combine(ELEMENT_F64)->penalise(base->size, self->l2, x, gradient);
    if (evaluation->curvature == CURVATURE_FACTOR)
        finish_factor(self, x, sums, mean, evaluation);
    else if (evaluation->curvature != CURVATURE_NONE)
        finish_matrix(self, sums + terms.vector_count, mean, evaluation->matrix);
    return true;
}

static bool evaluate(Objective *base, const double *x, Evaluation *evaluation, Error *error) {
    DataObjective *self = (DataObjective *)base;
    return self->evaluator ? self->evaluator->evaluate(self->evaluator, self, x, evaluation, error)
                           : data_objective_evaluate(self, x, evaluation, error);
}

static bool product(Objective *base, const double *x, const double *direction, bool exact,
                    double *result, Error *error) {
    DataObjective *self = (DataObjective *)base;
    Terms terms = terms_at(self, x);
    terms.vector_count = base->size;
    terms.direction = direction;
    terms.exact = exact && self->model->exact_curvature;
    Summand summand = product_summand(&terms);
    const double *sums = row_sum(self->sum, self->rows, &summand, error);
    if (!sums)
        return false;
    double mean = data_objective_account(self, self->global_rows, sums[base->size + TAIL_WEIGHT]);
    combine(ELEMENT_F64)->add_scale(base->size, sums, NULL, mean, result);
    if (self->l2)
        combine(ELEMENT_F64)->penalise(base->size, self->l2, direction, result);
    return true;
}

static unsigned offers_of(const Model *model) {
    const ModelOps *ops = model->ops;
    unsigned curvature = (ops->curvature ? OFFERS_GAUSS_NEWTON : 0) |
                         (ops->curvature && model->exact_curvature ? OFFERS_HESSIAN : 0) |
                         (ops->linearize ? OFFERS_FACTOR : 0);
    return OFFERS_GRADIENT | OFFERS_SAMPLES | (ops->product ? OFFERS_PRODUCT : 0) |
           (model->gains_by_roughness ? OFFERS_ROUGH : 0) |
           (model->precision == ELEMENT_F64 ? curvature : 0);
}

static bool create_workers(DataObjective *self, Error *error) {
    Pool *pool = self->context->pool;
    const Model *model = self->model;
    size_t threads = (size_t)self->context->threads, real_size = element_size(model->precision);
    DataScratch scratch = {.gradients = POOL_NEW(pool, void *, threads),
                           .factoring = POOL_NEW(pool, double *, threads)};
    if (model->precision != ELEMENT_F64)
        scratch.params = pool_alloc(pool, self->base.size, real_size);
    self->scratch = pool_copy(pool, &scratch, 1, sizeof scratch);
    self->workers = POOL_NEW(pool, void *, threads);
    for (size_t thread = 0; thread < threads && pool_ok(pool, error); thread++) {
        if (scratch.params)
            scratch.gradients[thread] = pool_alloc(pool, self->base.size, real_size);
        if (!(self->workers[thread] = model->ops->create_worker(model, pool, error)))
            return false;
    }
    return pool_ok(pool, error);
}

DataObjective *data_objective_create(Context *context, Dataset *dataset, const Model *model,
                                     BlockFormat format, size_t leaves, Error *error) {
    static const ObjectiveOps ops = {
        .evaluate = evaluate, .product = product, .descend = data_objective_descend};
    DataObjective *self = pool_object(context->pool, sizeof *self, error);
    if (!self)
        return NULL;
    format.type = model->input;
    format.most_rows = model->block_rows;
    *self = (DataObjective){.base = {.ops = &ops,
                                     .layout = &model->layout,
                                     .size = model->layout.size,
                                     .offers = offers_of(model),
                                     .precision = model->precision,
                                     .rows = dataset->total,
                                     .team = node_team_create(context)},
                            .context = context,
                            .dataset = dataset,
                            .model = model,
                            .sum = row_sum_create(context, dataset, format, leaves, error),
                            .rows = all_rows(dataset),
                            .global_rows = dataset->total,
                            .mean_weight = 1};
    if (!self->sum || !create_workers(self, error))
        return NULL;
    if (model->batch_sums)
        self->scratch->stages =
            stages_create(context, dataset, model, self->workers, self->sum, leaves, error);
    return error_is_set(error) ? NULL : self;
}
