/* How much curvature to buy. Each estimate may cost about as much as the passes made before it, so
 * an easy problem never pays for matrices and a hard one soon has them. Costs are in operations of
 * a matrix product in double precision. */
#include "core/sizes.h"
#include "objective/linear/estimate.h"

#include <math.h>

enum {
    MOMENT_ROWS = 2048,
    LEAST_ROWS_PER_ORDER = 3, /* fewer give a poorer estimate than the identity */
    AMPLE_ROWS_PER_ORDER = 256
};
static const double NEGLIGIBLE = 2e7; /* a fraction of a millisecond */

static double row_cost(const Estimate *self) {
    const Dataset *dataset = self->data->dataset;
    double outputs = (double)self->model->base.loss.outputs;
    double bytes = (double)element_size(dataset->native);
    double value_cost = dataset->sparse ? 100 * outputs : fmax(4 * bytes, 5 * outputs);
    return dataset->values_per_row * value_cost + 300 * outputs;
}

/* Of one matrix: for each row, and for reducing and factoring it. */
static double gram_cost(const Estimate *self) {
    return (double)self->order * ((double)self->order / 2 + 100);
}

static double factor_cost(const Estimate *self) {
    return pow((double)self->order, 2) * ((double)self->order / 2 + 200);
}

/* The rows that the budget buys for each of `parts` matrices, or 0 if they are too few. */
static double affordable_rows(const Estimate *self, size_t parts, double budget) {
    double total = (double)self->data->dataset->total;
    double rows = fmin((budget / (double)parts - factor_cost(self)) / gram_cost(self), total);
    double least = fmin(LEAST_ROWS_PER_ORDER * (double)self->order, total);
    return parts <= self->most_parts && rows >= least ? rows : 0;
}

/* More rows are looked at than are summed, where some matter more than others. */
static size_t candidates_for(const Estimate *self, const EstimatePlan *plan) {
    const Dataset *dataset = self->data->dataset;
    if (self->data->base.quadratic && !dataset->weighted)
        return plan->rows;
    double choice = fmax(1, (double)plan->parts * gram_cost(self) / (4 * row_cost(self)));
    return (size_t)fmin((double)plan->rows * choice, (double)dataset->total);
}

EstimatePlan estimate_plan(const Estimate *self, double passes_made) {
    const Dataset *dataset = self->data->dataset;
    bool quadratic = self->data->base.quadratic;
    double total = (double)dataset->total, passes = fmax(passes_made, 1);
    double budget = passes * total * row_cost(self) + NEGLIGIBLE;
    size_t distinct = quadratic ? 1 : self->model->base.loss.outputs;
    EstimatePlan plan = {.parts = distinct, .lasts_until = 2 * passes + 2};

    double rows = affordable_rows(self, distinct, budget);
    if (rows == 0 && (rows = affordable_rows(self, 1, budget)) > 0)
        plan.parts = 1;
    double ample = passes * fmax(AMPLE_ROWS_PER_ORDER * (double)self->order, 4 * MOMENT_ROWS);
    plan.rows = (size_t)fmin(rows, fmax(ample, NEGLIGIBLE / gram_cost(self)));
    plan.candidates = candidates_for(self, &plan);

    /* Most columns of sparse rows are too rare for a sample. */
    plan.moment_rows = dataset->sparse ? dataset->total : size_max(MOMENT_ROWS, 32 * plan.parts);
    if (plan.rows == 0 && dataset->sparse)
        plan.lasts_until = 4 * passes + 4;

    double cost = (double)plan.parts * ((double)plan.rows * gram_cost(self) + factor_cost(self));
    plan.real = cost <= 5 * NEGLIGIBLE || passes > 100 ? ELEMENT_F64 : ELEMENT_F32;
    bool exact = plan.rows == dataset->total && plan.parts == distinct;
    if (exact && quadratic && plan.real == ELEMENT_F64)
        plan.lasts_until = INFINITY;
    else if (exact && cost <= NEGLIGIBLE)
        plan.lasts_until = passes + 1;
    return plan;
}
