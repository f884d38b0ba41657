#include "objective/data_terms.h"

#include "core/sizes.h"
#include "kernel/combine.h"
#include "objective/factor.h"

/* A batch is divided by the weight that it has on average: by its own, a batch of one row would
 * ignore the weights. */
double data_objective_account(DataObjective *self, size_t rows, double weight) {
    self->base.passes += (double)rows / (double)self->dataset->total;
    self->weight = self->base.batched ? self->mean_weight * (double)rows : weight;
    return self->weight > 0 ? 1 / self->weight : 0;
}

static Draws draws_of(const DataObjective *objective) {
    return (Draws){objective->draw_key, objective->dataset->first};
}

bool terms_train(Terms *terms, Error *error) {
    const DataObjective *objective = terms->objective;
    Stages *stages = objective->scratch->stages;
    terms->training = objective->model->ops->training;
    return !stages || stages_run(stages, objective->rows, terms->params, draws_of(objective),
                                 terms->vector_count, error);
}

/* The tail's weight stays 0, as a batch's is not used. */
static size_t fill_by_stages(void *context, void *const *parts, const Listener *listener,
                             Error *error) {
    const Terms *terms = context;
    const DataObjective *objective = terms->objective;
    double loss;
    size_t filled = stages_run_into(objective->scratch->stages, objective->rows, terms->params,
                                    draws_of(objective), parts, listener, &loss, error);
    real_set(parts[0], terms->type, terms_tail(terms) + TAIL_LOSS, loss);
    return filled;
}

bool terms_train_in_place(Terms *terms, Summand *summand) {
    summand->fill = terms->objective->scratch->stages ? fill_by_stages : NULL;
    return summand->fill;
}

static void set_params(void *context, int thread) {
    const Terms *terms = context;
    const ModelOps *ops = terms->objective->model->ops;
    void *worker = terms->objective->workers[thread];
    ops->set_params(worker, terms->params);
    if (terms->rough)
        ops->roughen(worker);
    if (terms->training)
        ops->training->set_draws(worker, draws_of(terms->objective));
}

static void add_tail(const Terms *terms, const Block *block, double loss, void *sums, bool first) {
    double weight = block->weight ? 0 : (double)block->count;
    for (size_t i = 0; block->weight && i < block->count; i++)
        weight += block->weight[i];
    const double tail[TAIL_COUNT] = {[TAIL_LOSS] = loss, [TAIL_WEIGHT] = weight};
    for (size_t i = 0, at = terms_tail(terms); i < TAIL_COUNT; i++, at++)
        real_set(sums, terms->type, at, tail[i] + (first ? 0 : real_get(sums, terms->type, at)));
}

/* A sparse row adds to few of a matrix's entries. */
static double matrix_flops_per_row(const Terms *terms) {
    const DataObjective *objective = terms->objective;
    double entries =
        (objective->dataset->values_per_row + 1) * (double)objective->model->loss.outputs;
    return objective->dataset->sparse && terms->matrix_count ? entries * entries
                                                             : (double)terms->matrix_count;
}

static Summand summand_of(Terms *terms, void (*add)(void *, int, const Block *, void *, bool)) {
    return (Summand){.count = terms_tail(terms) + TAIL_COUNT,
                     .type = terms->type,
                     .begin = set_params,
                     .add = add,
                     .context = terms,
                     .tail = TAIL_COUNT,
                     .flops_per_row =
                         terms->objective->model->flops_per_row + matrix_flops_per_row(terms)};
}

static void add_loss(void *context, int thread, const Block *block, void *sums, bool first) {
    const Terms *terms = context;
    const DataObjective *objective = terms->objective;
    const Model *model = objective->model;
    bool widens = terms->vector_count && model->precision != terms->type;
    void *gradient = widens                ? objective->scratch->gradients[thread]
                     : terms->vector_count ? sums
                                           : NULL;
    double loss =
        terms->training && model->batch_sums
            ? stages_collect(objective->scratch->stages, block, gradient, first || widens)
            : model->ops->loss(objective->workers[thread], block, gradient, first || widens);
    if (widens)
        combine(model->precision)->add_to_doubles(terms->vector_count, gradient, sums);
    add_tail(terms, block, loss, sums, first);
}

Summand loss_summand(Terms *terms) {
    Summand summand = summand_of(terms, add_loss);
    summand.overwrites = terms->objective->model->precision == terms->type;
    return summand;
}

static void add_product(void *context, int thread, const Block *block, void *sums, bool first) {
    const Terms *terms = context;
    const DataObjective *objective = terms->objective;
    objective->model->ops->product(objective->workers[thread], block, terms->direction,
                                   terms->exact, sums);
    add_tail(terms, block, 0, sums, first);
}

Summand product_summand(Terms *terms) {
    return summand_of(terms, add_product);
}

static void add_curvature(void *context, int thread, const Block *block, void *sums, bool first) {
    const Terms *terms = context;
    const DataObjective *objective = terms->objective;
    double loss = objective->model->ops->curvature(objective->workers[thread], block, terms->exact,
                                                   sums, (double *)sums + terms->vector_count);
    add_tail(terms, block, loss, sums, first);
}

Summand curvature_summand(Terms *terms) {
    Summand summand = summand_of(terms, add_curvature);
    summand.triangles = (Triangles){1, terms->objective->base.size, .first = terms->vector_count};
    return summand;
}

/* Few enough rows that a model with many outputs needs no more memory than the factor itself. */
static size_t rows_factored_at_once(const Model *model) {
    return size_clamp(size_max(512, model->layout.size) / model->loss.outputs, 1,
                      model->block_rows);
}

bool prepare_factoring(DataObjective *objective, Error *error) {
    const Model *model = objective->model;
    size_t order = model->layout.size + 1;
    size_t count =
        factor_scratch_count(order) + order * rows_factored_at_once(model) * model->loss.outputs;
    for (int thread = 0; thread < objective->context->threads; thread++)
        if (!objective->scratch->factoring[thread])
            objective->scratch->factoring[thread] =
                POOL_NEW(objective->context->pool, double, count);
    return pool_ok(objective->context->pool, error);
}

static void add_factor(void *context, int thread, const Block *block, void *sums, bool first) {
    const Terms *terms = context;
    const DataObjective *objective = terms->objective;
    const Model *model = objective->model;
    size_t order = model->layout.size + 1, most = rows_factored_at_once(model);
    double *scratch = objective->scratch->factoring[thread], loss = 0;
    double *columns = scratch + factor_scratch_count(order);
    for (size_t done = 0; done < block->count; done += most) {
        const Schema *schema = objective->dataset->schema;
        Block part = block_slice(block, schema->features, schema->targets, done,
                                 size_min(most, block->count - done));
        loss += model->ops->linearize(objective->workers[thread], &part, columns);
        factor_absorb(order, sums, part.count * model->loss.outputs, columns, false, scratch);
    }
    add_tail(terms, block, loss, sums, first);
}

static void merge_factors(void *context, void *into, void *from) {
    const Terms *terms = context;
    size_t order = terms->objective->base.size + 1;
    factor_absorb(order, into, order, from, true, terms->objective->scratch->factoring[0]);
    for (size_t i = terms_tail(terms); i < terms_tail(terms) + TAIL_COUNT; i++)
        ((double *)into)[i] += ((double *)from)[i];
}

Summand factor_summand(Terms *terms) {
    Summand summand = summand_of(terms, add_factor);
    summand.merge = merge_factors;
    summand.triangles = (Triangles){1, terms->objective->base.size + 1, .lower = true};
    return summand;
}
