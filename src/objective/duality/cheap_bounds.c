/* Bounds on the duality gap that cost less than a pass: from a sample of the rows, and from the l2
 * penalty in place of their curvature. */
#include "objective/duality/workspace.h"

#include "core/sizes.h"
#include "optim/linalg/vector.h"
#include "optim/step/bounds.h"

/* The default tolerance for these bounds, which are tens to millions of times too wide. */
static const double CHEAP_TOL = 1e-9;
/* The biases' part seldom narrows the penalty's bound by more than this. */
static const double HOPELESS_SHORTFALL = 3;
enum {
    SAMPLE_SHARE = 32,          /* one row in so many; the bound is as many times too wide */
    LEAST_SAMPLE = 2048,        /* a smaller one saves nothing beside the reduction */
    SAMPLE_ROWS_PER_FEATURE = 4 /* so that the sample's Hessian is well clear of singular */
};

/* Sets the test's shortfall by the bound from S, which is infinite unless S has full rank. */
static bool try_subset(Workspace *self, const FreeParameters *free, GlmTest *test, Error *error) {
    Hessian hessian = hessian_plan(self, free);
    NewtonStep step;
    double target = target_of(self, test, CHEAP_TOL);
    if (!hessian.exact)
        return true;
    if (!find_newton_step(self, &hessian, target, true, &step, error))
        return false;
    test->shortfall = fmin(test->shortfall, shortfall_of(self, &step, target));
    return true;
}

double glm_gap_by_penalty(const DataObjective *data, const double *x, const double *gradient) {
    const Objective *objective = &data->base;
    if (!data->l2)
        return INFINITY;
    double gap = 0;
    for (size_t i = 0; i < ((const LinearModel *)data->model)->weights; i++) {
        double slope = objective->l1 || objective->lower
                           ? bounds_slope(objective, i, x[i], gradient[i])
                           : gradient[i];
        gap += slope * slope / (2 * data->l2[i]);
    }
    return isnan(gap) ? INFINITY : gap;
}

static bool try_bounds(Workspace *self, GlmTest *test, Error *error) {
    size_t total = self->data->dataset->total;
    size_t rows = size_max(total / SAMPLE_SHARE, LEAST_SAMPLE);
    size_t matrix_rows = size_max(rows, SAMPLE_ROWS_PER_FEATURE * self->features);
    FreeParameters free, biases;
    double gap_by_penalty = glm_gap_by_penalty(self->data, self->x, self->gradient);
    /* With no matrix to hope for, a bound that is far too wide is not worth completing. */
    if (test->may_go_on && test->tol > 0 && self->data->l2 && self->size > LEAST_SAMPLE) {
        double shortfall = gap_by_penalty / (test->tol * fabs(self->value));
        test->shortfall = shortfall > HOPELESS_SHORTFALL ? shortfall : INFINITY;
        if (isfinite(test->shortfall))
            return true;
    }
    self->rows = size_min(rows, total);
    if (!survey_subset(self, false, error) || !choose_free(self, FREE_TO_MOVE, &free, error))
        return false;
    self->rows = 4 * matrix_rows <= total ? matrix_rows : total;
    Hessian matrix = hessian_plan(self, &free);
    bool dear = !matrix.exact || matrix.flops > pass_flops(self);
    if (self->data->l2 && (dear || gap_by_penalty <= target_of(self, test, CHEAP_TOL))) {
        self->rows = size_min(rows, total);
        if (!choose_free(self, FREE_BIASES, &biases, error) ||
            !try_subset(self, &biases, test, error))
            return false;
    }
    if (test->shortfall <= 1 || (test->may_go_on && dear && isfinite(test->shortfall)) ||
        4 * matrix_rows > total)
        return true;
    self->rows = matrix_rows;
    return try_subset(self, &free, test, error);
}

static bool find_gradient(Workspace *self, const GlmTest *test, Error *error) {
    Objective *objective = self->objective;
    Evaluation evaluation = {.gradient = self->gradient};
    if (test->gradient) {
        vector_copy(self->size, test->gradient, self->gradient);
        return true;
    }
    if (!objective->ops->evaluate(objective, self->x, &evaluation, error))
        return false;
    self->value = evaluation.value + objective_l1_term(objective, self->x, ELEMENT_F64);
    return true;
}

bool test_cheaply(Workspace *self, GlmTest *test, Error *error) {
    bool may_help = self->data->l2 || self->data->dataset->total >= (size_t)4 * LEAST_SAMPLE;
    return !may_help || (find_gradient(self, test, error) && try_bounds(self, test, error));
}
