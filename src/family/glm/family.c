/* Linear and generalised linear models, under any loss. */
#include "family/families.h"
#include "family/glm/linear.h"
#include "family/glm/reference_levels.h"
#include "fit/loss_scale.h"
#include "objective/linear_preconditioner.h"
#include "stats/coefficients.h"

/* A method that suits the problem is done well before this many updates. */
enum { CRAWLING_UPDATES = 50 };

static bool request_data(Context *context, const char *name, DataRequest *request, Error *error) {
    (void)context, (void)error;
    request->sparse_text = true;
    if (name && !request->trials)
        request->task =
            text_is(name, "logistic") || text_is(name, "softmax") ? TASK_CLASSES : TASK_REGRESSION;
    return true;
}

static bool find_shape(const ModelSpec *spec, LinearShape *shape, Error *error) {
    *shape = (LinearShape){.features = spec->schema->features,
                           .bias = !spec->settings->no_bias,
                           .sparse = spec->sparse,
                           .input = spec->native};
    return problem_loss(spec, &shape->loss, error);
}

static bool data_shape(const Plan *plan, const Dataset *dataset, LinearShape *shape, Error *error) {
    ModelSpec spec = model_spec(plan->name, &plan->settings, dataset);
    bool found = find_shape(&spec, shape, error);
    shape->values_per_row = dataset->values_per_row;
    shape->loss.irregular |= dataset->masked;
    return found;
}

Model *make_linear_model(const ModelSpec *spec, Pool *pool, Error *error) {
    LinearShape shape;
    return find_shape(spec, &shape, error) &&
                   loss_scale_read_ratios(spec->settings, &shape.loss, pool, error)
               ? (Model *)linear_model_create(shape, pool, error)
               : NULL;
}

static bool check_classes(const Plan *plan, const Dataset *dataset, Pool *pool, Error *error) {
    TextList classes = dataset->schema->class_names;
    const char *labels = text_join(pool, classes, ", ", 5);
    if (classes.count == 1)
        return fail(error,
                    "%s: every row has the label %s, so there is nothing to tell apart; check --y",
                    dataset->source, labels);
    if (classes.count > 2 && text_is(plan->name, "logistic"))
        return fail(error,
                    "%s: a logistic model takes two classes, but the target has %zu (%s); use "
                    "--model softmax",
                    dataset->source, classes.count, labels);
    return true;
}

static bool plan(Plan *plan, Context *context, Dataset *dataset, Error *error) {
    LinearShape shape;
    if (!check_classes(plan, dataset, context->pool, error) ||
        !data_shape(plan, dataset, &shape, error))
        return false;
    linear_plan(plan, dataset, shape);
    return true;
}

static bool build(Problem *problem, Error *error) {
    Context *context = problem->context;
    LinearFit *fit = (LinearFit *)problem;
    if (!data_shape(problem->plan, problem->dataset, &fit->shape, error) ||
        !linear_choose_units(problem, fit, error))
        return false;
    loss_scale_read_ratios(&problem->settings, &fit->shape.loss, context->pool, error);
    problem->model = (Model *)linear_model_create(fit->shape, context->pool, error);
    if (!comm_agree(context->comm, error) || !problem_sum_over_rows(problem, error))
        return false;
    problem->objective->quadratic = loss_has(&fit->shape.loss, LOSS_QUADRATIC);
    problem->certify_after = context->settings->optimizer ? 0 : CRAWLING_UPDATES;
    problem->data->underdetermined = problem->dataset->total < fit->shape.features;
    if (linear_first_guess(problem, error) && linear_is_preconditioned(problem))
        linear_preconditioner_attach(problem->data, error);
    else if (fit->centres_weights && problem->settings.l2 > 0)
        linear_evaluate_centred(problem, error);
    return comm_agree(context->comm, error) && reference_levels_choose(problem, error);
}

static bool conclude(Problem *problem, Conclusion *conclusion, Error *error) {
    Pool *pool = problem->context->pool;
    size_t size = problem->model->layout.size;
    if (!linear_diagnose(problem, conclusion, error))
        return false;
    if (((const LinearFit *)problem)->separation)
        return true;
    TextList names = {0};
    for (size_t i = 0; size <= COEFFICIENTS_LIMIT && i < size; i++)
        text_list_add(pool, &names, linear_parameter_name(problem, i, pool));
    pool_ok(pool, error);
    return comm_agree(problem->context->comm, error) &&
           report_coefficients(problem, conclusion, names, error);
}

const Family linear_family = {.problem_size = sizeof(LinearFit),
                              .scale_rule = SCALE_BY_TARGET,
                              .request_data = request_data,
                              .plan = plan,
                              .build = build,
                              .improve_start = linear_warm_start,
                              .certify = linear_certify,
                              .looks_done = linear_looks_done,
                              .conclude = conclude};
