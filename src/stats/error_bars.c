/* The classical covariance is the inverse of the summed Gauss-Newton matrix, times the variance of
 * the loss's slope. That is known for a likelihood or with --sigma, and else comes from the
 * residuals, for robust losses as in Huber, Robust Statistics, 1981, section 7.6. */
#include "stats/error_bars.h"

#include "kernel/gemm.h"
#include "optim/linalg/vector.h"
#include "stats/sandwich.h"
#include "stats/shared_product.h"
#include "stats/student.h"

#include <math.h>

typedef struct {
    const Estimate *fit;
    size_t size;
    Pool *pool;
    Axes axes;
    const Scatter *scatter;
    bool *held;
    /* By parameter: its squared parts in unit vectors of all directions, and of the null space. */
    double *all_parts, *null_parts;
    double *gradient, *step; /* of J by x, and the Gauss-Newton step in the user's units */
    double *vector;          /* scratch */
} Analysis;

static bool is_at_bound(const Estimate *fit, size_t i) {
    const Objective *objective = &fit->data->base;
    return objective->lower && !fit->redundant[i] &&
           (fit->x[i] <= objective->lower[i] || fit->x[i] >= objective->upper[i]);
}

/* As gamma and Tweedie models do, by Pearson's chi-square. */
static bool estimates_dispersion(const Loss *loss) {
    return !loss_has_residuals(loss) && !loss_is_likelihood(loss);
}

/* The classical formula for several outputs takes each to have parameters of its own and the same
 * design, which a plugin's named parameters, constraints, masks and robust losses break. Huber's
 * formula takes every row to turn at one multiple of its noise, which needs a scale that follows
 * weights.
 */
static bool needs_sandwich(const Estimate *fit) {
    bool several = fit->loss->outputs > 1;
    if (several && !loss_is_softmax(fit->loss) && !loss_has(fit->loss, LOSS_DEVIATION) &&
        (fit->loss->irregular || estimates_dispersion(fit->loss)))
        return true;
    if (loss_is_robust(fit->loss))
        return several || (fit->data->dataset->weighted && fit->loss->scale_weight == 0);
    bool coupled = fit->normal_count || layout_is_named(&fit->data->model->layout);
    return several && coupled && !loss_is_likelihood(fit->loss) && !fit->known_sigma;
}

/* Huber's formula is in the design's own matrix, which an infinite scale gives. The Cauchy loss
 * keeps its weights there, since a far row that it rejects would otherwise shrink the errors. */
static bool takes_plain_design(const Estimate *fit, const ErrorBars *bars) {
    return loss_is_robust(fit->loss) && loss_has(fit->loss, LOSS_CONVEX) && !bars->sandwich;
}

static bool find_axes(Analysis *self, const ErrorBars *bars, Error *error) {
    const Estimate *fit = self->fit;
    for (size_t i = 0; i < self->size; i++)
        self->held[i] = is_at_bound(fit, i) || fit->redundant[i];
    double scale = fit->loss->scale;
    if (takes_plain_design(fit, bars))
        fit->loss->scale = INFINITY;
    bool found = axes_find(fit->data, fit->x, self->held, &self->axes, self->pool, error);
    fit->loss->scale = scale;
    return found && (!fit->from_hessian || !self->axes.rank ||
                     axes_fit_to_hessian(fit->data, fit->x, &self->axes, self->pool, error));
}

/* Adds the squares of the unit vectors, or of the null ones alone, in the user's units. A parameter
 * with no curvature has no unit, and whatever moves with it gets an infinite null part. */
static void add_parts(Analysis *self, bool null, double *parts) {
    for (size_t k = null ? self->axes.rank : 0; k < self->axes.count; k++) {
        double length = axes_length(&self->axes, k, self->vector);
        if (length == 0 && !null)
            continue;
        vector_copy(self->size, self->axes.vectors + k * self->size, self->vector);
        self->fit->to_user(self->fit->context, self->vector);
        for (size_t i = 0; i < self->size; i++)
            parts[i] += self->vector[i] == 0 ? 0 : pow(self->vector[i] / length, 2);
    }
}

static void confine_and_judge(Analysis *self, ParameterStanding *standing) {
    const Estimate *fit = self->fit;
    Axes *axes = &self->axes;
    if (axes->count > axes->rank)
        add_parts(self, false, self->all_parts);
    for (size_t j = 0; j < fit->normal_count; j++)
        axes_confine(axes, fit->normals + j * self->size, self->vector);
    add_parts(self, true, self->null_parts);
    for (size_t i = 0; i < self->size; i++) {
        bool adrift = self->null_parts[i] > pow(axes->null_share, 2) * self->all_parts[i];
        standing[i] = is_at_bound(fit, i) ? PARAMETER_AT_BOUND
                      : adrift            ? PARAMETER_UNIDENTIFIED
                                          : PARAMETER_KNOWN;
    }
}

static void map_axes_to_user(Analysis *self) {
    for (size_t k = 0; k < self->axes.rank; k++) {
        double *axis = self->axes.vectors + k * self->size;
        double slope = vector_dot(self->size, axis, self->gradient);
        self->fit->to_user(self->fit->context, axis);
        vector_add(self->size, self->step, slope, axis, self->step);
    }
}

/* Huber's correction for few rows, to the variance; 1 for the squared loss. */
static double huber_correction(const Analysis *self) {
    const Scatter *scatter = self->scatter;
    double spread =
        scatter->rows * scatter->squared_exact_curvature / pow(scatter->exact_curvature, 2) - 1;
    return pow(1 + (double)self->axes.rank / scatter->rows * spread, 2);
}

/* What the inverse of the mean curvature is multiplied by, between outputs a and b. */
static double slope_variance(const Analysis *self, const ErrorBars *bars, size_t a, size_t b) {
    const Estimate *fit = self->fit;
    const Scatter *scatter = self->scatter;
    const Loss *loss = fit->loss;
    double outputs = (double)loss_targets(loss);
    if (loss_is_likelihood(loss))
        return 1 / outputs / fit->data->weight;
    if (estimates_dispersion(loss))
        return bars->dispersion.ratio / fit->data->weight;
    if (loss->kind->traits & LOSS_QUADRATIC && fit->known_sigma)
        return 2 / outputs / fit->data->weight;
    if (bars->degrees_of_freedom <= 0 || scatter->exact_curvature <= 0)
        return NAN;
    double curvature = takes_plain_design(fit, bars) ? 2 * scatter->rows : scatter->curvature;
    return scatter->slopes[a * loss->outputs + b] / bars->degrees_of_freedom * outputs *
           (curvature / scatter->exact_curvature) * (scatter->rows / scatter->exact_curvature) /
           fit->data->weight * (loss_is_robust(loss) ? huber_correction(self) : 1);
}

/* Several outputs are those of a linear model, each with its own row of every tensor. */
typedef struct {
    size_t output, row_length;
} Place;

static Place place_of(const Model *model, size_t parameter) {
    const Tensor *tensor = layout_tensor_of(&model->layout, parameter);
    return (Place){(parameter - tensor->offset) / tensor->shape[1], tensor->shape[1]};
}

/* The outputs share one design, so the inverse's block for any of them serves between two. */
static void scale_by_outputs(const Analysis *self, const double *inverse, ErrorBars *bars) {
    const DataObjective *data = self->fit->data;
    size_t size = self->size;
    for (size_t i = 0; i < size; i++)
        for (size_t j = i; j < size; j++) {
            Place one = place_of(data->model, i), other = place_of(data->model, j);
            size_t twin = j - other.output * other.row_length + one.output * other.row_length;
            double entry = twin < i ? inverse[twin * size + i] : inverse[i * size + twin];
            bars->covariance[i * size + j] =
                twin != j && data->base.lower
                    ? NAN
                    : entry * slope_variance(self, bars, one.output, other.output);
        }
}

/* Both of these fill the upper triangle. `matrix` is zeroed scratch, size by size. */
static void classical_covariance(Analysis *self, double *matrix, ErrorBars *bars) {
    const Estimate *fit = self->fit;
    size_t size = self->size;
    bool by_outputs = fit->loss->outputs > 1 && !loss_is_likelihood(fit->loss) && !fit->known_sigma;
    double *inverse = by_outputs ? matrix : bars->covariance;
    map_axes_to_user(self);
    gram(ELEMENT_F64, size, self->axes.rank, self->axes.vectors, size, inverse, size);
    if (by_outputs)
        scale_by_outputs(self, inverse, bars);
    else
        vector_scale(size * size, slope_variance(self, bars, 0, 0), inverse, inverse);
}

/* The factor for few rows, as in statsmodels. That of HC1 is rows over degrees of freedom for least
 * squares, and none for a likelihood. With no degree of freedom the residuals tell nothing. */
static double small_sample_factor(const Analysis *self, const ErrorBars *bars) {
    const Loss *loss = self->fit->loss;
    double rows = self->scatter->rows, clusters = bars->clusters;
    double degrees = clusters > 0 && loss_targets(loss) == 1 ? rows - (double)self->axes.rank
                                                             : bars->degrees_of_freedom;
    if (degrees <= 0)
        return NAN;
    if (clusters > 0)
        return clusters / (clusters - 1) * (rows - 1) / degrees;
    return loss_is_likelihood(loss) || estimates_dispersion(loss) ? 1 : rows / degrees;
}

static bool sandwich_covariance(Analysis *self, double *matrix, ErrorBars *bars, Error *error) {
    const Estimate *fit = self->fit;
    const Scatter *scatter = self->scatter;
    const Context *context = fit->data->context;
    size_t size = self->size, rank = self->axes.rank;
    /* The ranks add up work on the axes, whose signs and order may differ on unlike processors. */
    comm_broadcast(context->comm, self->axes.vectors, rank * size * sizeof(double), 0);
    double ratio = loss_is_robust(fit->loss) ? scatter->exact_curvature / scatter->curvature : 1;
    Sandwich sandwich;
    if (!sandwich_compute(fit->data, fit->x, &self->axes, ratio, &sandwich, self->pool, error))
        return false;
    bars->clusters = sandwich.clusters;
    map_axes_to_user(self);
    Operand axes = {self->axes.vectors, size, false};
    if (!shared_product(context, rank, size, rank, (Operand){sandwich.middle, rank, false}, axes,
                        matrix, error) ||
        !shared_product(context, size, size, rank, operand_transposed(axes),
                        (Operand){matrix, size, false}, bars->covariance, error))
        return false;
    /* One cluster's gradient is J's, which is 0 whatever the noise. */
    vector_scale(size * size, bars->clusters == 1 ? NAN : small_sample_factor(self, bars),
                 bars->covariance, bars->covariance);
    if (bars->clusters > 0)
        bars->quantile = student_95(bars->clusters - 1);
    return true;
}

static void finish_covariance(const Analysis *self, ErrorBars *bars) {
    size_t size = self->size;
    double *covariance = bars->covariance;
    for (size_t i = 0; i < size; i++) {
        for (size_t j = i; j < size; j++) {
            bool known =
                bars->standing[i] == PARAMETER_KNOWN && bars->standing[j] == PARAMETER_KNOWN;
            covariance[j * size + i] = covariance[i * size + j] =
                known ? covariance[i * size + j] : NAN;
        }
        if (covariance[i * size + i] > 0)
            bars->distance =
                fmax(bars->distance, fabs(self->step[i]) / sqrt(covariance[i * size + i]));
    }
}

static void describe_scatter(const Analysis *self, ErrorBars *bars) {
    const Estimate *fit = self->fit;
    const Loss *loss = fit->loss;
    bool likelihood = loss_is_likelihood(loss);
    double outputs = (double)loss->outputs, rank = (double)self->axes.rank;
    /* The probabilities of a softmax's classes sum to 1. */
    double degrees = self->scatter->rows -
                     rank / (loss_is_softmax(loss) ? outputs - 1 : (double)loss_targets(loss));
    bool known_variance =
        likelihood || estimates_dispersion(loss) ||
        (fit->known_sigma && loss->kind->traits & LOSS_QUADRATIC && !bars->sandwich);
    bars->degrees_of_freedom = degrees;
    bars->scatter = likelihood || !loss_has_residuals(loss) || degrees <= 0
                        ? NAN
                        : self->scatter->squared_residuals / (degrees * outputs);
    bars->quantile =
        bars->sandwich && degrees <= 0 ? NAN : student_95(known_variance ? INFINITY : degrees);
    bool plain_squares = loss->kind->traits & LOSS_QUADRATIC && !bars->sandwich;
    bars->test_degrees = plain_squares && !known_variance ? degrees : INFINITY;
    bars->dispersion = (Dispersion){NAN, false};
    if (loss_has(loss, LOSS_COUNTS))
        bars->dispersion =
            scatter_dispersion(self->scatter, loss->outputs, fit->data->weight, rank);
    else if (loss->kind->traits & LOSS_QUADRATIC)
        bars->dispersion.ratio = bars->scatter;
    else if (!loss_has_residuals(loss) && !loss_is_softmax(loss) &&
             loss->kind->saturated_log_density && degrees > 0)
        bars->dispersion.ratio = self->scatter->pearson / (degrees * outputs);
}

/* As in statsmodels, least squares takes the variance of greatest likelihood, other families take
 * Pearson's, and neither counts as a parameter. */
static bool find_likelihood(const Analysis *self, ErrorBars *bars, Error *error) {
    const Estimate *fit = self->fit;
    double dispersion = estimates_dispersion(fit->loss) ? bars->dispersion.ratio
                        : fit->known_sigma              ? 1
                                           : self->scatter->squared_residuals / self->scatter->rows;
    if (!likelihood_measure(fit->data, fit->x, self->scatter, dispersion, fit->trials,
                            &bars->likelihood, error))
        return false;
    bars->aic = 2 * ((double)self->axes.rank + fit->fitted_scale - bars->likelihood.log_likelihood);
    return true;
}

static bool estimate(Analysis *self, double *matrix, ErrorBars *bars, Error *error) {
    const Estimate *fit = self->fit;
    Objective *objective = &fit->data->base;
    Evaluation slope = {.gradient = self->gradient};
    if ((!fit->at_minimum && !objective->ops->evaluate(objective, fit->x, &slope, error)) ||
        !find_axes(self, bars, error) ||
        !(self->scatter = scatter_measure(fit->data, fit->x, self->pool, error)))
        return false;
    confine_and_judge(self, bars->standing);
    describe_scatter(self, bars);
    if (self->axes.rank && !bars->sandwich)
        classical_covariance(self, matrix, bars);
    else if (self->axes.rank && !sandwich_covariance(self, matrix, bars, error))
        return false;
    finish_covariance(self, bars);
    return find_likelihood(self, bars, error);
}

bool error_bars_compute(const Estimate *fit, ErrorBars *bars, Pool *pool, Error *error) {
    size_t size = fit->data->base.size;
    Pool scratch = {0};
    Analysis analysis = {.fit = fit,
                         .size = size,
                         .pool = &scratch,
                         .held = POOL_NEW(&scratch, bool, size),
                         .all_parts = POOL_NEW(&scratch, double, size),
                         .null_parts = POOL_NEW(&scratch, double, size),
                         .gradient = POOL_NEW(&scratch, double, size),
                         .step = POOL_NEW(&scratch, double, size),
                         .vector = POOL_NEW(&scratch, double, size)};
    double *matrix = POOL_NEW(&scratch, double, size *size);
    *bars = (ErrorBars){.covariance = POOL_NEW(pool, double, size *size),
                        .standing = POOL_NEW(pool, ParameterStanding, size),
                        .sandwich = fit->sandwich || needs_sandwich(fit)};
    bool ready = pool_ok(pool, error) && pool_ok(&scratch, error);
    bool ok = comm_agree(fit->data->context->comm, error) && ready &&
              estimate(&analysis, matrix, bars, error);
    pool_release(&scratch);
    return ok;
}
