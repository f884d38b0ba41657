/* --model mlp. */
#include "train/mlp_plan.h"

#include "core/random.h"
#include "core/sizes.h"
#include "kernel/gemm.h"
#include "model/mlp.h"
#include "objective/column_stats.h"
#include "train/stored_settings.h"

/* Their float32 values alone take 8 GB, and training keeps several copies. */
static const double MOST_PARAMS = 2e9;

static bool parse_hidden(const char *text, MlpShape *shape, Pool *pool, Error *error) {
    TextList items = text_split(pool, text, ',');
    if (items.count > MLP_MOST_HIDDEN_LAYERS)
        return fail_usage(error, "--hidden has %zu layers; give at most %d", items.count,
                          MLP_MOST_HIDDEN_LAYERS);
    size_t *widths = POOL_NEW(pool, size_t, items.count);
    if (!pool_ok(pool, error))
        return false;
    double inputs = (double)shape->features, weights = 0;
    for (size_t i = 0; i < items.count; i++) {
        int64_t width = 0;
        if (!text_to_integer(items.items[i], &width) || width < 1 || width > MLP_MOST_WIDTH)
            return fail_usage(
                error, "--hidden has '%s' where it needs a width from 1 to %d, as in 256,128",
                items.items[i], MLP_MOST_WIDTH);
        widths[i] = (size_t)width;
        weights += inputs * (double)width;
        inputs = (double)width;
    }
    weights += inputs * (double)shape->loss.outputs;
    if (weights > MOST_PARAMS)
        return fail_usage(error,
                          "--hidden %s makes %.3g weights, over the limit of %.3g; give "
                          "narrower layers",
                          text, weights, MOST_PARAMS);
    shape->hidden = widths;
    shape->hidden_layers = items.count;
    return true;
}

static Activation find_activation(const char *name) {
    static const char *const names[] = {[ACTIVATION_RELU] = "relu",
                                        [ACTIVATION_TANH] = "tanh",
                                        [ACTIVATION_GELU] = "gelu",
                                        [ACTIVATION_SIGMOID] = "sigmoid"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_is(name, names[i]))
            return (Activation)i;
    return ACTIVATION_RELU;
}

static Model *create_model(const ModelSpec *spec, Pool *pool, Error *error) {
    const Settings *settings = spec->settings;
    const Method *method = method_find(text_or(settings->optimizer, ""));
    MlpShape shape = {.features = spec->schema->features,
                      .activation = find_activation(settings->activation),
                      .bias = !settings->no_bias,
                      .precision = text_is(settings->precision, "f64") ? ELEMENT_F64 : ELEMENT_F32,
                      .bf16 = text_is(settings->precision, "bf16") && gemm_has_bf16(),
                      .sparse = spec->sparse,
                      .matrices = method && method->traits & METHOD_DENSE};
    if (!problem_loss(spec, &shape.loss, error) ||
        !parse_hidden(settings->hidden, &shape, pool, error))
        return NULL;
    return mlp_create(&shape, pool, error);
}

/* A warm start keeps the network that it starts from. */
static bool plan_network(Problem *problem, Error *error) {
    Settings *settings = &problem->settings, before = settings_empty();
    if (problem->origin && settings->init_from &&
        !stored_settings(problem->origin, settings->init_from, PLANNED_SETTINGS, &before, error))
        return false;
    settings->hidden =
        text_or(settings->hidden, text_or(before.hidden, mlp_default_hidden(problem->dataset)));
    settings->activation = text_or(settings->activation, text_or(before.activation, "relu"));
    return true;
}

static bool check_method(const Problem *problem, const Model *model, Error *error) {
    const Settings *settings = &problem->settings;
    const Method *method = method_find(settings->optimizer);
    if (method->needs & ~(unsigned)OFFERS_GRADIENT && !text_is(settings->precision, "f64"))
        return fail_usage(error, "--optimizer %s needs --precision f64; drop --precision %s",
                          method->name, settings->precision);
    return method_fits(method, model->layout.size, (size_t)problem->context->comm->node_size,
                       error);
}

static bool plan(Problem *problem, Error *error) {
    if (plan_network(problem, error)) {
        ModelSpec spec = problem_model_spec(problem);
        const Model *model = create_model(&spec, problem->context->pool, error);
        if (model) {
            mlp_plan_training(problem, model);
            check_method(problem, model, error);
        }
    }
    return comm_agree(problem->context->comm, error);
}

/* A constant column is only shifted. */
static const double *scales_from(size_t count, double *deviations) {
    for (size_t i = 0; i < count; i++)
        deviations[i] = deviations[i] > 0 ? deviations[i] : 1;
    return deviations;
}

/* Sparse features stay as they are, and so do counts, whose loss has its own link. */
static bool standardise(Problem *problem, Error *error) {
    Dataset *dataset = problem->dataset;
    const Schema *schema = dataset->schema;
    bool targets = schema->task == TASK_REGRESSION && problem->model->loss.kind != LOSS_POISSON;
    if (problem->settings.no_standardize || (dataset->sparse && !targets))
        return true;
    ColumnStats stats;
    if (!column_stats(problem->context, dataset, problem->leaves, 0, &stats, error))
        return false;
    if (!dataset->sparse) {
        problem->scaling.x_shift = stats.x_mean;
        problem->scaling.x_scale = scales_from(schema->features, stats.x_deviation);
    }
    if (targets) {
        problem->scaling.y_shift = stats.y_mean;
        problem->scaling.y_scale = scales_from(schema->targets, stats.y_deviation);
    }
    problem->saves_scaling = true;
    return true;
}

static bool build(Problem *problem, Error *error) {
    Context *context = problem->context;
    ModelSpec spec = problem_model_spec(problem);
    if (text_is(problem->settings.precision, "bf16") && !gemm_has_bf16())
        log_line(&context->log, "this processor has no bfloat16 products, so the run uses f32");
    problem->model = create_model(&spec, context->pool, error);
    if (problem->model)
        problem->start = pool_reserve(context->pool, problem->model->layout.size, sizeof(double));
    pool_ok(context->pool, error);
    if (!comm_agree(context->comm, error) || !problem->model)
        return false;
    mlp_initialize(problem->model, random_key(count_or(problem->settings.seed, 0), "init"),
                   problem->start);
    return standardise(problem, error) && problem_sum_over_rows(problem, error);
}

const Family mlp_family = {.plan = plan, .build = build, .create_model = create_model};
