/* The covariance is the inverse of the summed Gauss-Newton matrix, times the variance of the
 * loss's slope. That is known for a likelihood or with --sigma, and else comes from the residuals,
 * for robust losses as in Huber, Robust Statistics, 1981, section 7.6. */
#include "objective/error_bars.h"

#include "kernel/gemm.h"
#include "objective/scatter.h"
#include "objective/student.h"
#include "optim/normal_system.h"
#include "optim/vector.h"

#include <float.h>
#include <math.h>

static const double WELL_CONDITIONED = 1e4; /* its square still leaves eight digits */
static const double MOST_FACTOR_FLOPS = 2e11;
enum { MOST_FACTORED = 500 };

typedef struct {
    const Fit *fit;
    size_t size;
    NormalSystem system;
    double *matrix;     /* the curvature, and then the axes */
    double *null_parts; /* by parameter: the squared length of its part in the null space */
    double *all_parts;  /* likewise, in all directions */
} Analysis;

static bool is_at_bound(const Objective *objective, const double *x, size_t i) {
    return objective->lower && (x[i] <= objective->lower[i] || x[i] >= objective->upper[i]);
}

static bool decompose(Analysis *self, Curvature form, Error *error) {
    Objective *objective = &self->fit->data->base;
    NormalSystem *system = &self->system;
    Evaluation evaluation = {.curvature = form, .matrix = self->matrix};
    if (!objective->ops->evaluate(objective, self->fit->x, &evaluation, error))
        return false;
    bool finite = normal_set_matrix(system, form, self->matrix);
    system->count = 0;
    for (size_t i = 0; i < self->size; i++) {
        system->norms[i] = finite && system->norms[i] >= DBL_MIN ? system->norms[i] : 0;
        if (system->norms[i] > 0 && !is_at_bound(objective, self->fit->x, i))
            system->free[system->count++] = i;
    }
    normal_decompose(system, 0, NULL);
    return true;
}

static bool analyse(Analysis *self, Pool *pool, Error *error) {
    const Objective *objective = &self->fit->data->base;
    if (!decompose(self, CURVATURE_GAUSS_NEWTON, error))
        return false;
    if (self->system.condition < WELL_CONDITIONED)
        return true;
    double flops = 2 * (double)objective->rows * (double)(self->size * self->size);
    if (objective->offers & OFFERS_FACTOR && self->size <= MOST_FACTORED &&
        flops <= MOST_FACTOR_FLOPS)
        return decompose(self, CURVATURE_FACTOR, error);
    if (isinf(self->system.condition))
        normal_diagonalize(&self->system, pool);
    pool_ok(pool, error);
    return comm_agree(self->fit->data->context->comm, error);
}

static void add_parts(Analysis *self, double *axis, bool null) {
    if (self->fit->to_user)
        self->fit->to_user(self->fit->context, axis);
    for (size_t i = 0; i < self->size; i++) {
        self->all_parts[i] += axis[i] * axis[i];
        self->null_parts[i] += null ? axis[i] * axis[i] : 0;
    }
}

/* Stores `rank` axes, in the user's units, whose outer products sum to the inverse curvature. */
static void find_axes(Analysis *self) {
    NormalSystem *system = &self->system;
    size_t size = self->size;
    for (size_t i = 0; i < size; i++)
        if (system->norms[i] == 0 && !is_at_bound(&self->fit->data->base, self->fit->x, i)) {
            vector_zero(size, self->matrix);
            self->matrix[i] = 1;
            add_parts(self, self->matrix, true);
        }
    for (size_t k = 0; k < system->count; k++) {
        double *axis = self->matrix + k * size;
        double length = normal_axis(system, k, axis);
        add_parts(self, axis, k >= system->rank);
        vector_scale(size, length, axis, axis);
    }
}

static void judge_parameters(const Analysis *self, ParameterStanding *standing) {
    double condition = self->system.condition;
    double blur = DBL_EPSILON * (self->system.form == CURVATURE_FACTOR ? 1 : condition) * condition;
    double least_share = fmin(fmax(1e3 * blur, 1e-8), 1e-2);
    for (size_t i = 0; i < self->size; i++) {
        bool adrift = self->null_parts[i] > least_share * least_share * self->all_parts[i];
        standing[i] = is_at_bound(&self->fit->data->base, self->fit->x, i) ? PARAMETER_AT_BOUND
                      : adrift                                             ? PARAMETER_UNIDENTIFIED
                                                                           : PARAMETER_KNOWN;
    }
}

/* Takes from the axes their part across an active constraint, and tells whether there was any. A
 * constraint on a parameter that the data leave open says nothing about the others. */
static bool hold_constraint(Analysis *self, const double *normal,
                            const ParameterStanding *standing) {
    size_t size = self->size;
    double *across = self->all_parts, variance = 0, magnitude = 0;
    vector_zero(size, across);
    for (size_t i = 0; i < size; i++)
        if (normal[i] != 0 && standing[i] == PARAMETER_UNIDENTIFIED)
            return false;
    for (size_t k = 0; k < self->system.rank; k++) {
        const double *axis = self->matrix + k * size;
        double part = vector_dot(size, axis, normal);
        vector_add(size, across, part, axis, across);
        variance += part * part;
        for (size_t i = 0; i < size; i++)
            magnitude += pow(axis[i] * normal[i], 2);
    }
    if (!(variance > DBL_EPSILON * magnitude))
        return false;
    for (size_t k = 0; k < self->system.rank; k++) {
        double *axis = self->matrix + k * size;
        vector_add(size, axis, -vector_dot(size, axis, normal) / variance, across, axis);
    }
    return true;
}

/* What the inverse of the mean curvature is multiplied by, between outputs a and b. */
static double slope_variance(const Fit *fit, const Scatter *scatter, double degrees, size_t a,
                             size_t b) {
    const Loss *loss = &fit->data->model->loss;
    double outputs = (double)loss->outputs, weight = fit->data->weight;
    if (loss->kind == LOSS_POISSON || loss->kind == LOSS_LOGISTIC)
        return (a == b) / outputs / (fit->known_sigma ? weight : scatter->rows);
    if (loss->kind == LOSS_SQUARED && fit->known_sigma)
        return 2 * (a == b) / outputs / weight;
    if (degrees <= 0 || scatter->exact_bend <= 0)
        return NAN;
    return scatter->slopes[a * loss->outputs + b] / degrees * outputs *
           (scatter->bend / scatter->exact_bend) / scatter->exact_bend;
}

/* Several outputs are those of a linear model, each with its own row of every tensor. */
typedef struct {
    size_t output, row_length;
} Place;

static Place place_of(const Model *model, size_t parameter) {
    const Tensor *tensor = model->layout.tensors;
    if (model->loss.outputs == 1)
        return (Place){0, 0};
    while (parameter >= tensor->offset + tensor->count)
        tensor++;
    return (Place){(parameter - tensor->offset) / tensor->shape[1], tensor->shape[1]};
}

/* The outputs share one design, so the inverse's block for any of them serves between two. */
static void scale_inverse(const Fit *fit, const Scatter *scatter, const double *inverse,
                          ErrorBars *bars) {
    const Model *model = fit->data->model;
    size_t size = model->layout.size;
    for (size_t i = 0; i < size; i++)
        for (size_t j = i; j < size; j++) {
            Place one = place_of(model, i), other = place_of(model, j);
            size_t twin = j - other.output * other.row_length + one.output * other.row_length;
            bool known = bars->standing[i] == PARAMETER_KNOWN &&
                         bars->standing[j] == PARAMETER_KNOWN &&
                         (twin == j || !fit->data->base.lower);
            double entry = twin < i ? inverse[twin * size + i] : inverse[i * size + twin];
            entry *=
                slope_variance(fit, scatter, bars->degrees_of_freedom, one.output, other.output);
            bars->covariance[i * size + j] = bars->covariance[j * size + i] = known ? entry : NAN;
        }
}

static bool estimate(Analysis *self, ErrorBars *bars, Pool *pool, Error *error) {
    const Fit *fit = self->fit;
    size_t size = self->size;
    if (!analyse(self, pool, error))
        return false;
    find_axes(self);
    judge_parameters(self, bars->standing);
    size_t freedoms = self->system.rank;
    for (size_t j = 0; j < fit->normal_count; j++)
        freedoms -= hold_constraint(self, fit->normals + j * size, bars->standing);
    double *inverse = self->system.basis;
    vector_zero(size * size, inverse);
    if (self->system.rank)
        gram(ELEMENT_F64, size, self->system.rank, self->matrix, size, inverse, size);

    const Scatter *scatter = scatter_measure(fit->data, fit->x, pool, error);
    if (!scatter)
        return false;
    const Loss *loss = &fit->data->model->loss;
    bool likelihood = loss->kind == LOSS_POISSON || loss->kind == LOSS_LOGISTIC;
    bool exact = likelihood || (fit->known_sigma && loss->kind == LOSS_SQUARED);
    double outputs = (double)loss->outputs;
    double degrees = scatter->rows - (double)freedoms / outputs;
    bars->degrees_of_freedom = degrees;
    bars->scatter =
        likelihood || degrees <= 0 ? NAN : scatter->squared_residuals / (degrees * outputs);
    bars->quantile = student_95(exact ? INFINITY : degrees);
    scale_inverse(fit, scatter, inverse, bars);
    return true;
}

bool error_bars_compute(const Fit *fit, ErrorBars *bars, Pool *pool, Error *error) {
    size_t size = fit->data->base.size;
    Pool scratch = {0};
    Analysis analysis = {.fit = fit,
                         .size = size,
                         .system = normal_create(size, size <= MOST_FACTORED, &scratch),
                         .matrix = POOL_NEW(&scratch, double, (size + 1) * (size + 1)),
                         .null_parts = POOL_NEW(&scratch, double, size),
                         .all_parts = POOL_NEW(&scratch, double, size)};
    *bars = (ErrorBars){.covariance = POOL_NEW(pool, double, size *size),
                        .standing = POOL_NEW(pool, ParameterStanding, size)};
    bool ready = pool_ok(pool, error) && pool_ok(&scratch, error);
    bool ok = comm_agree(fit->data->context->comm, error) && ready &&
              estimate(&analysis, bars, &scratch, error);
    pool_release(&scratch);
    return ok;
}
