/* --formula: the left side's columns are the targets, and the right side's the features. */
#include "objective/formula_precision.h"
#include "objective/formula_rows.h"
#include "train/coefficients.h"

enum { MOST_FOR_LM = 2000, DEFAULT_BATCH = 32 };

static bool read_formula(const Settings *settings, Formula *formula, Pool *pool, Error *error) {
    if (!formula_parse(text_or(settings->formula, ""), settings->init, text_or(settings->y, "y"),
                       formula, pool, error))
        return false;
    if (text_is(settings->loss, "cross-entropy") && !formula_has_plain_target(formula))
        return fail_usage(error, "with --loss cross-entropy, the left side of --formula must be "
                                 "the column of labels itself");
    return true;
}

static bool request_data(Context *context, const char *name, DataRequest *request, Error *error) {
    (void)name;
    const Settings *settings = context->settings;
    Pool *pool = context->pool;
    Formula formula;
    if (!read_formula(settings, &formula, pool, error))
        return false;
    if (settings->x || (settings->y && strchr(settings->formula, '=')))
        log_line(&context->log, "the formula names its own columns, so --x and --y are not used");
    request->x = formula.features;
    request->y = formula.targets;
    request->numbers_only = true;
    request->task = text_is(settings->loss, "cross-entropy") ? TASK_CLASSES : TASK_REGRESSION;
    return pool_ok(pool, error);
}

static Model *assemble(const ModelSpec *spec, Formula *formula, Pool *pool, Error *error) {
    Loss loss;
    if (!read_formula(spec->settings, formula, pool, error) || !problem_loss(spec, &loss, error))
        return NULL;
    const Schema *schema = spec->schema;
    if (schema->features != formula->features.count || schema->targets != formula->targets.count) {
        error_set(error, SCREE_FAILED, "the columns chosen are not one for each name in --formula");
        return NULL;
    }
    if (schema->task == TASK_CLASSES && schema->class_names.count != 2) {
        error_set(
            error, SCREE_FAILED,
            "%s has %zu classes, and a formula gives the log-odds of two; use --model softmax",
            formula->targets.items[0], schema->class_names.count);
        return NULL;
    }
    if (schema->task == TASK_CLASSES)
        loss.kind = LOSS_LOGISTIC;
    return formula_model_create(formula, loss, pool, error);
}

static Model *create_model(const ModelSpec *spec, Pool *pool, Error *error) {
    Formula formula;
    return assemble(spec, &formula, pool, error);
}

static const char *pick_optimizer(const Settings *settings, size_t size) {
    if (settings->l1 > 0)
        return "fista";
    if (!isnan(settings->lr) || (settings->batch > 0 && settings->batch != ALL_ROWS))
        return "adam";
    return size <= MOST_FOR_LM ? "lm" : "newton-cg";
}

static bool plan(Problem *problem, Error *error) {
    Settings *settings = &problem->settings;
    if (!settings->optimizer || text_is(settings->optimizer, "auto"))
        settings->optimizer =
            pick_optimizer(settings, text_split(problem->context->pool, settings->init, ',').count);
    (void)error;
    return true;
}

static bool build(Problem *problem, Error *error) {
    const Settings *settings = &problem->settings;
    ModelSpec spec = problem_model_spec(problem);
    Formula formula;
    problem->model = assemble(&spec, &formula, problem->context->pool, error);
    if (!comm_agree(problem->context->comm, error) || !problem_sum_over_rows(problem, error))
        return false;
    problem->start = formula.start;
    problem->objective->quadratic =
        problem->model->loss.kind == LOSS_SQUARED && formula_model_is_linear(problem->model);
    formula_offer_extended(problem->data, error);
    bool starts_there = !settings->init_from && !settings->bounds && settings->starts <= 1;
    return formula_check_rows(problem->data, &formula, starts_there ? formula.start : NULL, error);
}

static bool conclude(Problem *problem, Conclusion *conclusion, Error *error) {
    return report_coefficients(problem, conclusion, (TextList){0}, error);
}

const Family formula_family = {.request_data = request_data,
                               .plan = plan,
                               .build = build,
                               .conclude = conclude,
                               .create_model = create_model};
