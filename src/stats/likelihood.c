#include "stats/likelihood.h"

#include "objective/fitted_rows.h"

#include <math.h>

enum { DEVIANCE, SATURATED, SUMS };

typedef struct {
    const Loss *loss;
    double dispersion;
    bool weights_are_trials;
} Density;

static double log_choices(double trials, double share) {
    return lgamma(trials + 1) - lgamma(trials * share + 1) - lgamma(trials * (1 - share) + 1);
}

static void add_rows(const void *context, LossRows rows, double *scratch, double *sums) {
    (void)scratch;
    const Density *self = context;
    const Loss *loss = self->loss;
    size_t targets = loss_targets(loss);
    bool counts_rows = loss_is_likelihood(loss);
    sums[DEVIANCE] += (double)targets * loss_deviance(loss, rows);
    for (size_t at = 0; at < rows.count * targets; at++) {
        double y = rows.y[at], weight = rows.weight ? rows.weight[at / targets] : 1;
        if (weight == 0 || isnan(y))
            continue;
        sums[SATURATED] +=
            counts_rows ? weight * loss->kind->saturated_log_density(loss, y, 1)
                        : loss->kind->saturated_log_density(loss, y, self->dispersion / weight);
        if (self->weights_are_trials)
            sums[SATURATED] += log_choices(weight, y);
    }
}

bool likelihood_measure(DataObjective *data, const double *x, const Scatter *scatter,
                        double dispersion, bool weights_are_trials, Likelihood *likelihood,
                        Error *error) {
    const Loss *loss = &data->model->loss;
    Density density = {loss, loss_is_likelihood(loss) ? 1 : dispersion, weights_are_trials};
    *likelihood = (Likelihood){NAN, NAN};
    /* Several targets would each need a dispersion of their own. */
    if (!loss->kind->saturated_log_density || loss->target_weights ||
        (loss_targets(loss) > 1 && !loss_is_likelihood(loss)))
        return true;
    /* In least squares without weights, the scatter has it all, which saves a pass. */
    bool known = loss_has(loss, LOSS_QUADRATIC) && !data->dataset->weighted;
    const double *sums =
        known ? (double[]){[DEVIANCE] = scatter->squared_residuals,
                           [SATURATED] = scatter->rows *
                                         loss->kind->saturated_log_density(loss, 0, dispersion)}
              : fitted_rows_sum(data, x, (FittedSummand){SUMS, 0, add_rows, &density}, error);
    if (!sums)
        return false;
    *likelihood = (Likelihood){sums[SATURATED] - sums[DEVIANCE] / (2 * density.dispersion),
                               loss_has(loss, LOSS_DEVIATION) ? NAN : sums[DEVIANCE]};
    return true;
}
