/* Puts what the duality gap shows into the run's verdict and the user's words. */
#include "family/glm/linear.h"

#include "fit/loss_options.h"
#include "objective/columns/dwarfing_cell.h"
#include "objective/glm_certificate.h"

#include <float.h>

/* In a pass, up to which a run that ended early is followed up to look for separation. */
static const double FOLLOWED_UP_FLOPS = 1e8;
enum { FOLLOWED_UP_PARAMETERS = 1000 }; /* their Hessian is factored in a few milliseconds */
/* Of the mean over the classes: beside that, such a weight keeps only half of its digits. */
static const double TINY_WEIGHT = 1e-8;

/* The class, or the target with its part. */
static const char *output_name(const Loss *loss, const Schema *schema, size_t output, Pool *pool) {
    if (loss_is_softmax(loss))
        return schema->class_names.items[output];
    size_t target = output % loss_targets(loss), part = output / loss_targets(loss);
    TextList names = schema->target_names, suffixes = loss_part_suffixes(loss, pool);
    return pool_format(pool, "%s%s%s", output < loss_located_outputs(loss) ? "" : "log ",
                       names.count == loss_targets(loss) ? names.items[target]
                                                         : pool_format(pool, "y[%zu]", target),
                       part < suffixes.count ? suffixes.items[part] : "");
}

const char *linear_parameter_name(const Problem *problem, size_t parameter, Pool *pool) {
    const LinearModel *model = (const LinearModel *)problem->model;
    const Schema *schema = problem->dataset->schema;
    size_t features = schema->features;
    bool is_weight = parameter < model->weights;
    size_t output = is_weight ? parameter / features : parameter - model->weights;
    const char *name = is_weight ? schema_feature_name(schema, parameter % features, pool) : "bias";
    return model->base.loss.outputs == 1
               ? name
               : pool_format(pool, "%s: %s", output_name(&model->base.loss, schema, output, pool),
                             name);
}

static const char *describe_separation(const Problem *problem, const GlmTest *test) {
    Pool *pool = problem->context->pool;
    TextList names = {0};
    for (size_t i = 0; i < test->blamed_count && i < GLM_MOST_BLAMED; i++)
        text_list_add(pool, &names, linear_parameter_name(problem, test->blamed[i], pool));
    size_t more = test->blamed_count - names.count;
    const char *cause = problem->model->loss.kind->link == LINK_LOG
                            ? "rows whose counts are all 0 are perfectly separated from the rest"
                        : test->complete
                            ? "the classes are perfectly separated"
                            : "some rows are perfectly separated from the other classes";
    return pool_format(pool,
                       "%s, so there is no minimum: the coefficients of %s%s grow without limit; "
                       "add a penalty, such as --l2 1e-4",
                       cause, text_join(pool, names, ", ", names.count),
                       more ? pool_format(pool, " and %zu more", more) : "");
}

/* No penalty helps there, since it spares the bias. */
static bool blame_zero_target(const Problem *problem, const char **reason, Error *error) {
    const Loss *loss = &problem->model->loss;
    Pool *pool = problem->context->pool;
    ColumnStats stats;
    if (loss->kind->link != LINK_LOG)
        return true;
    if (!column_stats(problem->context, problem->dataset, problem->plan->leaves, 0, &stats, error))
        return false;
    for (size_t k = 0; k < loss_targets(loss); k++)
        if (stats.y_mean[k] == 0 && !(stats.y_unknown && stats.y_unknown[k]))
            *reason = pool_format(
                pool,
                "%s is 0 in every row, so there is no minimum; check --y, and the choice of rows",
                output_name(loss, problem->dataset->schema, k, pool));
    return true;
}

/* A cell that dwarfs its column is the likeliest cause of any trouble with rounding. */
static bool blame_cell(const Problem *problem, const char **reason, Error *error) {
    const char *cell;
    if (!find_dwarfing_cell(problem->context, problem->dataset, problem->plan->leaves, &cell,
                            error))
        return false;
    if (cell)
        *reason = pool_format(
            problem->context->pool,
            "rounding hides the minimum, since %s; correct such cells, or mark them as missing",
            cell);
    return true;
}

/* Two classes that tie in a row with a huge cell differ there by tiny weights, which subtracting
 * the mean over the classes would round away. */
static bool centring_loses_digits(const LinearFit *fit, const double *x) {
    size_t features = fit->shape.features, classes = fit->shape.loss.outputs;
    for (size_t j = 0; j < features; j++) {
        double mean = 0, tiny = 0, size = 0;
        for (size_t k = 0; k < classes; k++)
            mean += x[k * features + j] / (double)classes;
        for (size_t k = 0; k < classes; k++) {
            bool is_tiny = fabs(x[k * features + j]) < TINY_WEIGHT * fabs(mean);
            tiny += is_tiny;
            size += is_tiny ? fabs(x[k * features + j]) : 0;
        }
        if (tiny > 1 && size > 0)
            return true;
    }
    return false;
}

/* The saved bias takes up each weight times its column's centre, and keeps only 16 digits. */
static double saving_error(const Problem *problem, const double *x, size_t *worst_feature) {
    const LinearModel *model = (const LinearModel *)problem->model;
    const double *shift = problem->scaling.x_shift, *scale = problem->units.scale;
    size_t features = model->base.features;
    double most = 0, largest_term = 0;
    for (size_t first = 0; shift && first < model->weights; first += features) {
        double sum = 0;
        for (size_t j = 0; j < features; j++) {
            double term = fabs(x[first + j] * shift[j]) / (scale ? scale[first + j] : 1);
            *worst_feature = term > largest_term ? j : *worst_feature;
            largest_term = fmax(largest_term, term);
            sum += term;
        }
        most = fmax(most, sum);
    }
    return DBL_EPSILON * most;
}

static const char *blame_offset(const Problem *problem, size_t feature) {
    Pool *pool = problem->context->pool;
    return pool_format(pool,
                       "the saved bias has too few digits for the minimum, since the values of %s "
                       "lie far from 0 for their weight; subtract %.10g from them, or add --l2",
                       schema_feature_name(problem->dataset->schema, feature, pool),
                       problem->scaling.x_shift[feature]);
}

bool linear_certify(Problem *problem, double *x, Step *step, Error *error) {
    LinearFit *fit = (LinearFit *)problem;
    size_t far_feature = 0;
    GlmTest test = {.tol = real_or(problem->settings.tol, 0),
                    .gradient = step->gradient,
                    .value = step->value,
                    .steps = step->corrections,
                    .may_go_on = step->may_go_on,
                    .saving_error = saving_error(problem, x, &far_feature),
                    .cut_off = step->proposal == VERDICT_CONTINUE};
    if (fit->centres_weights && problem->settings.l2 > 0) /* as it is evaluated and saved */
        linear_centre_classes(fit, x);
    if (!glm_certify(problem->data, x, &test, error))
        return false;
    step->value = test.value;
    step->shortfall = test.shortfall;
    step->unmoved = test.outcome != GLM_MOVED;
    if (step->unmoved && fit->centres_weights && centring_loses_digits(fit, x))
        fit->centres_weights = false;
    if (test.outcome == GLM_PROVED || test.outcome == GLM_AT_ROUNDING) {
        step->verdict = VERDICT_CONVERGED;
        step->reason = test.outcome == GLM_PROVED && test.tol > 0
                           ? "the objective is within --tol of its minimum"
                           : "the objective is at its minimum to within rounding";
    } else if (test.outcome == GLM_SEPARATED) {
        step->verdict = VERDICT_STALLED;
        fit->separation = describe_separation(problem, &test);
        if (!blame_zero_target(problem, &fit->separation, error))
            return false;
        step->reason = fit->separation;
    } else if (test.outcome == GLM_STUCK && loss_has(&problem->model->loss, LOSS_DEVIATION)) {
        step->verdict = VERDICT_STALLED;
        step->reason = "no minimum was found, as when the deviation shrinks to 0 on a few rows "
                       "that the mean fits exactly; use fewer features, or --loss squared";
    } else if (test.outcome == GLM_UNSAVABLE || test.outcome == GLM_STUCK) {
        step->verdict = VERDICT_STALLED;
        step->reason =
            test.outcome == GLM_UNSAVABLE
                ? blame_offset(problem, far_feature)
                : "rounding hides the minimum, since the columns are nearly collinear or of "
                  "extreme size; centre or rescale them, or add --l2";
        fit->sought_cells = true;
        return blame_cell(problem, &step->reason, error);
    }
    return true;
}

bool linear_looks_done(const Problem *problem, const double *x, const Step *step) {
    return glm_gap_by_penalty(problem->data, x, step->gradient) <=
           problem->settings.tol * fabs(step->value);
}

static bool may_be_separated(const Problem *problem, const Conclusion *conclusion) {
    const Settings *settings = &problem->settings;
    const Model *model = problem->model;
    return !loss_has_residuals(&model->loss) && conclusion->status != FIT_CONVERGED &&
           isfinite(conclusion->value) && !(settings->l2 > 0) && !(settings->l1 > 0) &&
           !settings->constraints.count &&
           model->flops_per_row * (double)problem->dataset->total <= FOLLOWED_UP_FLOPS &&
           model->layout.size <= FOLLOWED_UP_PARAMETERS;
}

static bool follow_up(Problem *problem, const double *from, Error *error) {
    Pool pool = {0};
    double *x = pool_copy(&pool, from, problem->objective->size, sizeof *x);
    pool_ok(&pool, error);
    bool sound = comm_agree(problem->context->comm, error);
    Step step = {.value = NAN};
    for (; sound && !step.unmoved; step.corrections++)
        sound = linear_certify(problem, x, &step, error);
    pool_release(&pool);
    return sound;
}

bool linear_diagnose(Problem *problem, Conclusion *conclusion, Error *error) {
    const LinearFit *fit = (const LinearFit *)problem;
    const Settings *given = &problem->plan->given;
    const char *cell = NULL;
    if ((!fit->sought_cells && !find_dwarfing_cell(problem->context, problem->dataset,
                                                   problem->plan->leaves, &cell, error)) ||
        (!fit->separation && !fit->sought_cells && may_be_separated(problem, conclusion) &&
         !follow_up(problem, conclusion->x, error)))
        return false;
    if (cell)
        json_add_note(conclusion->summary,
                      "%s; the fit takes it as it is, so correct it if it is a slip or a code for "
                      "a missing value",
                      cell);
    if (!fit->separation || fit->separation == conclusion->reason)
        return true;
    /* An update rule that was asked for a few steps, and made them, has done its work. */
    bool asked = given->steps >= 0 || given->epochs >= 0;
    if (asked && conclusion->status == FIT_FINISHED) {
        json_add_note(conclusion->summary, "%s", fit->separation);
    } else {
        conclusion->status = FIT_NOT_CONVERGED;
        conclusion->reason = fit->separation;
    }
    return true;
}
