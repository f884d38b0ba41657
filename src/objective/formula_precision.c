#include "objective/formula_precision.h"

#include "model/formula/formula.h"
#include "objective/data_terms.h"

/* Of a pass in doubles. The extended one takes some fifty times as long. */
static const double MOST_FLOPS = 1e8;

typedef struct {
    ObjectiveOps ops;
    const ObjectiveOps *plain;
} Extension;

typedef struct {
    const DataObjective *data;
    const double *x;
} ExtendedSum;

static size_t sum_count(const DataObjective *data) {
    return data->base.size + FORMULA_EXTRA_SUMS;
}

static void begin(void *context, int thread) {
    const ExtendedSum *self = context;
    self->data->model->ops->set_params(self->data->workers[thread], self->x);
}

static void add(void *context, int thread, const Block *block, void *sums, bool first) {
    (void)first;
    formula_add_extended(((ExtendedSum *)context)->data->workers[thread], block, sums);
}

static void merge(void *context, void *into, void *from) {
    for (size_t i = 0; i < sum_count(((ExtendedSum *)context)->data); i++)
        ((long double *)into)[i] += ((long double *)from)[i];
}

static bool evaluate_extended(DataObjective *data, const double *x, Evaluation *evaluation,
                              Error *error) {
    ExtendedSum context = {data, x};
    Summand summand = {.count = sum_count(data) * (sizeof(long double) / sizeof(double)),
                       .type = ELEMENT_F64,
                       .begin = begin,
                       .add = add,
                       .merge = merge,
                       .context = &context};
    const long double *sums = row_sum(data->sum, data->rows, &summand, error);
    if (!sums)
        return false;
    size_t size = data->base.size;
    long double mean =
        data_objective_account(data, data->global_rows, (double)sums[size + FORMULA_SUM_WEIGHT]);
    long double value = mean * sums[size + FORMULA_SUM_LOSS];
    for (size_t i = 0; i < size; i++) {
        long double pull = data->l2 ? data->l2[i] * (long double)x[i] : 0;
        value += pull * x[i] / 2;
        if (evaluation->gradient)
            evaluation->gradient[i] = (double)(mean * sums[i] + pull);
    }
    evaluation->value = (double)value;
    data->base.evaluations++;
    return true;
}

static bool evaluate(Objective *base, const double *x, Evaluation *evaluation, Error *error) {
    DataObjective *data = (DataObjective *)base;
    const Extension *extension = data->extension;
    if ((!evaluation->extended || evaluation->curvature != CURVATURE_NONE) &&
        !extension->plain->evaluate(base, x, evaluation, error))
        return false;
    return !evaluation->extended || evaluate_extended(data, x, evaluation, error);
}

bool formula_offer_extended(DataObjective *data, Error *error) {
    const Model *model = data->model;
    if (model->loss.kind != LOSS_SQUARED ||
        (double)data->base.rows * model->flops_per_row > MOST_FLOPS)
        return true;
    Extension *extension = pool_object(data->context->pool, sizeof *extension, error);
    if (!extension)
        return false;
    *extension = (Extension){*data->base.ops, data->base.ops};
    extension->ops.evaluate = evaluate;
    data->extension = extension;
    data->base.ops = &extension->ops;
    data->base.offers |= OFFERS_EXTENDED;
    return true;
}
