/* The objective on a sample, and the statistics that say whether a fit leaves anything to find. */
#include "family/formula/sample.h"

#include "core/random.h"
#include "core/sizes.h"
#include "core/sort.h"
#include "kernel/combine.h"
#include "model/formula/link.h"
#include "optim/linalg/vector.h"

#include <math.h>
#include <stdlib.h>

/* The best of many fits to pure noise gains about 30 in twice the log-likelihood. */
static const double CONVINCING_GAIN = 100;
/* Standard errors beyond which a statistic is no accident. */
static const double SIGNIFICANT = 3;
/* A share of the deviance that leaves nothing to find, whatever the pattern of its rounding. */
static const double NEGLIGIBLE = 1e-12;

/* If half of the residuals' squares were a smooth curve that the fit has missed, neighbours would
 * have a correlation near 0.5. Well below that, with enough rows for each parameter and most of the
 * deviance explained, they are noise. */
static const double NOISE_CORRELATION = 0.15, NOISE_SHARE = 0.25;
enum { ROWS_FOR_NOISE = 5 };
/* Peaks on one or two rows leave no correlation, but cannot gain more than those rows hold. */
static const double SPIKY_SHARE = 0.3;
enum { MOST_FOR_SIMPLE = 5 }; /* parameters with no peak to spare: one on a slope, or two decays */

static Block block_at(const Sample *self, size_t first, size_t end) {
    return block_slice(&self->block, self->model->features, self->targets, first,
                       size_min(self->model->block_rows, end - first));
}

static double total_weight(const Sample *self, size_t rows) {
    return loss_sum(rows, self->block.weight);
}

static bool evaluate(Objective *base, const double *x, Evaluation *evaluation, Error *error) {
    (void)error;
    const Sample *self = (const Sample *)base;
    const ModelOps *ops = self->model->ops;
    size_t n = base->size;
    double *gradient = evaluation->gradient, *matrix = evaluation->matrix, sum = 0;
    if (gradient)
        vector_zero(n, gradient);
    if (matrix)
        vector_zero(n * n, matrix);
    ops->set_params(self->worker, x);
    for (size_t first = 0; first < base->rows; first += self->model->block_rows) {
        Block block = block_at(self, first, base->rows);
        sum += matrix ? ops->curvature(self->worker, &block, false, gradient, matrix)
                      : ops->loss(self->worker, &block, gradient, false);
    }
    double mean = 1 / total_weight(self, base->rows);
    evaluation->value = sum * mean;
    if (gradient)
        vector_scale(n, mean, gradient, gradient);
    if (self->l2)
        evaluation->value += combine(ELEMENT_F64)->penalise(n, self->l2, x, gradient);
    for (size_t i = 0; matrix && i < n; i++)
        for (size_t j = i; j < n; j++)
            matrix[i * n + j] = matrix[j * n + i] =
                matrix[i * n + j] * mean + (self->l2 && i == j ? self->l2[i] : 0);
    return true;
}

typedef struct {
    double value;
    size_t row;
} Keyed;

static int compare_keyed(const void *one, const void *other) {
    const Keyed *a = one, *b = other;
    return a->value != b->value ? (a->value > b->value) - (a->value < b->value)
                                : (a->row > b->row) - (a->row < b->row);
}

static void sort_rows(Sample *self, Keyed *keyed) {
    size_t count = self->block.count, features = self->model->features;
    for (size_t feature = 0; feature < features; feature++) {
        for (size_t row = 0; row < count; row++)
            keyed[row] = (Keyed){((const double *)self->block.x)[row * features + feature], row};
        qsort(keyed, count, sizeof *keyed, compare_keyed);
        for (size_t k = 0; k < count; k++)
            self->order[feature * count + k] = keyed[k].row;
    }
}

/* In a random order, any leading rows are a smaller sample. */
static bool take_rows(Sample *self, const Block *given, Pool *pool, Error *error) {
    size_t rows = given->count, features = self->model->features, targets = self->targets,
           count = 0;
    double *x = POOL_NEW(pool, double, rows *features), *y = POOL_NEW(pool, double, rows *targets);
    double *weight = POOL_NEW(pool, double, rows);
    Keyed *keyed = POOL_NEW(pool, Keyed, rows);
    self->left = POOL_NEW(pool, double, rows);
    self->order = POOL_NEW(pool, size_t, rows * features);
    self->scratch = POOL_NEW(pool, double, rows + self->model->block_rows * (self->base.size + 1));
    if (!pool_ok(pool, error) ||
        !(self->worker = self->model->ops->create_worker(self->model, pool, error)))
        return false;
    for (size_t k = 0; k < rows; k++) {
        size_t row = random_permute(random_key(0, "order"), rows, k);
        if (features)
            vector_copy(features, (const double *)given->x + row * features, x + count * features);
        vector_copy(targets, given->y + row * targets, y + count * targets);
        weight[count] = given->weight ? given->weight[row] : 1;
        count += weight[count] > 0;
    }
    self->block = (Block){.count = count, .type = ELEMENT_F64, .x = x, .y = y, .weight = weight};
    self->base.rows = count;
    for (size_t first = 0; first < count; first += self->model->block_rows) {
        Block block = block_at(self, first, count);
        if (self->model->ops->targets)
            self->model->ops->targets(self->worker, &block, self->left + first);
        else
            vector_copy(block.count, block.y, self->left + first);
    }
    sort_rows(self, keyed);
    return true;
}

Sample *sample_create(const Model *model, SampleTerms terms, const Block *rows, size_t targets,
                      Pool *pool, Error *error) {
    static const ObjectiveOps ops = {.evaluate = evaluate};
    Sample *self = pool_object(pool, sizeof *self, error);
    if (!self)
        return NULL;
    Objective base = {.ops = &ops,
                      .layout = &model->layout,
                      .size = model->layout.size,
                      .offers = OFFERS_GRADIENT | OFFERS_GAUSS_NEWTON,
                      .precision = ELEMENT_F64,
                      .l1 = terms.l1,
                      .lower = terms.lower,
                      .upper = terms.upper};
    *self = (Sample){base, model, .l2 = terms.l2, .targets = targets};
    return take_rows(self, rows, pool, error) ? self : NULL;
}

/* The summed loss of the means in `scratch`, which it overwrites. */
static double loss_of_means(const Sample *self) {
    const Loss *loss = &self->model->loss;
    LossRows rows = {self->block.count, self->scratch, self->left, .weight = self->block.weight};
    return loss_has_residuals(loss) ? loss_rows(loss, rows, NULL, NULL, false)
                                    : link_loss_rows(loss, rows, self->scratch, NULL, NULL, false);
}

/* The mean is the best constant, and the median is near enough for a robust loss. */
static double loss_of_constant(const Sample *self) {
    size_t count = self->block.count;
    double centre = vector_dot(count, self->left, self->block.weight) / total_weight(self, count);
    if (loss_is_robust(&self->model->loss)) {
        vector_copy(count, self->left, self->scratch);
        sort_reals(self->scratch, count);
        centre = self->scratch[count / 2];
    }
    for (size_t row = 0; row < count; row++)
        self->scratch[row] = centre;
    return loss_of_means(self);
}

/* The largest correlation of neighbouring residuals, with the rows in the order of each column: the
 * statistic of Durbin and Watson (1950). Its standard error is 1 / sqrt(rows). */
static double serial_correlation(const Sample *self, const double *residuals) {
    size_t count = self->block.count;
    double largest = -1, squares = vector_dot(count, residuals, residuals);
    for (size_t feature = 0; feature < self->model->features; feature++) {
        const size_t *order = self->order + feature * count;
        double lagged = 0;
        for (size_t k = 1; k < count; k++)
            lagged += residuals[order[k - 1]] * residuals[order[k]];
        largest = fmax(largest, isfinite(lagged / squares) ? lagged / squares : 1);
    }
    return largest;
}

/* The share of the residuals' squares in as many rows as there are parameters. It reorders them. */
static double share_of_worst_rows(const Sample *self, double *residuals) {
    size_t count = self->block.count, worst = size_min(count, self->base.size);
    vector_multiply(count, residuals, residuals, residuals);
    sort_reals(residuals, count);
    return loss_sum(worst, residuals + count - worst) / loss_sum(count, residuals);
}

Adequacy sample_judge(Sample *self, const double *x) {
    size_t count = self->block.count;
    vector_copy(count, self->left, self->scratch);
    double saturated = loss_of_means(self), constant = loss_of_constant(self), loss = 0;
    double *residuals = self->scratch, *columns = residuals + count;
    self->model->ops->set_params(self->worker, x);
    for (size_t first = 0; first < count; first += self->model->block_rows) {
        Block block = block_at(self, first, count);
        loss += self->model->ops->linearize(self->worker, &block, columns);
        vector_copy(block.count, columns + self->base.size * block.count, residuals + first);
    }
    double unexplained = (loss - saturated) / (constant - saturated);
    bool convincing = -(double)count * log(unexplained) > CONVINCING_GAIN;
    double correlation = serial_correlation(self, residuals);
    bool trend = correlation > SIGNIFICANT / sqrt((double)count);
    bool only_noise =
        self->model->features == 1 && count >= ROWS_FOR_NOISE * self->base.size &&
        unexplained < NOISE_SHARE && !trend && correlation < NOISE_CORRELATION &&
        (self->base.size <= MOST_FOR_SIMPLE || share_of_worst_rows(self, residuals) < SPIKY_SHARE);
    return (Adequacy){unexplained, correlation, convincing,
                      unexplained < NEGLIGIBLE || (convincing && !trend), only_noise};
}

/* Adds `sign` times each row's loss to `scratch`. */
static void add_row_losses(Sample *self, const double *x, double sign) {
    size_t count = self->block.count;
    double *z = self->scratch + count;
    self->model->ops->set_params(self->worker, x);
    for (size_t first = 0; first < count; first += self->model->block_rows) {
        Block block = block_at(self, first, count);
        self->model->ops->predict(self->worker, &block, z);
        for (size_t row = 0; row < block.count; row++) {
            LossRows one = {1, z + row, self->left + first + row, .weight = block.weight + row};
            self->scratch[first + row] +=
                sign * loss_rows(&self->model->loss, one, NULL, NULL, false);
        }
    }
}

bool sample_leans_on_one_row(Sample *self, const double *x, const double *other) {
    size_t count = self->block.count, best = 0;
    double *excess = self->scratch;
    vector_zero(count, excess);
    add_row_losses(self, x, 1);
    add_row_losses(self, other, -1);
    for (size_t row = 0; row < count; row++)
        best = excess[row] < excess[best] ? row : best;
    excess[best] = 0;
    return loss_sum(count, excess) > SIGNIFICANT * vector_norm(count, excess);
}
