#include "train/mlp_plan.h"

#include "core/sizes.h"

const char *mlp_default_hidden(const Dataset *dataset) {
    const Schema *schema = dataset->schema;
    bool wide =
        size_max(schema->features, size_max(schema->targets, schema->class_names.count)) > 100;
    return wide ? "256,128" : "64,64";
}

/* Peak rates, for standardised data and a falling schedule. */
static const struct {
    const char *optimizer;
    double rate;
    bool clipped; /* its steps grow with the gradient, so one wild batch could ruin the run */
} rules[] = {{"gd", 0.1, true},        {"sgd", 0.2, true},       {"momentum", 0.05, true},
             {"nesterov", 0.05, true}, {"adagrad", 0.03, false}, {"rmsprop", 0.002, false},
             {"adam", 0.003, false},   {"adamw", 0.003, false},  {"soap", 0.01, false}};

static const char *pick_optimizer(const Settings *settings) {
    if (settings->l1 > 0)
        return "fista";
    if (settings->batch == ALL_ROWS && isnan(settings->lr))
        return "lbfgs";
    if (!isnan(settings->weight_decay))
        return "adamw";
    return isnan(settings->momentum) ? "adam" : "momentum";
}

static void plan_length(Settings *settings, size_t rows) {
    if (settings->batch < 0)
        settings->batch = (int64_t)size_min(rows, size_clamp(rows / 32, 32, 256));
    size_t per_epoch = divide_up(rows, size_min(rows, (size_t)settings->batch));
    if (settings->epochs < 0 && settings->steps < 0)
        settings->epochs = (int64_t)size_max(10, divide_up(3000, per_epoch));
}

static void plan_rate(Settings *settings) {
    bool found_by_search = settings->batch == ALL_ROWS && text_is(settings->optimizer, "gd");
    for (size_t i = 0; i < COUNT_OF(rules) && isnan(settings->lr) && !found_by_search; i++)
        if (text_is(settings->optimizer, rules[i].optimizer)) {
            settings->lr = rules[i].rate;
            settings->schedule = text_or(settings->schedule, "linear");
            if (rules[i].clipped)
                settings->clip = real_or(settings->clip, 1);
        }
    settings->schedule = text_or(settings->schedule, "constant");
}

void mlp_plan_training(Problem *problem, const Model *model) {
    (void)model;
    Settings *settings = &problem->settings;
    if (!settings->optimizer || text_is(settings->optimizer, "auto"))
        settings->optimizer = pick_optimizer(settings);
    const Method *method = method_find(settings->optimizer);
    if (method && method->traits & METHOD_DESCENDS) {
        if (text_is(method->name, "gd"))
            settings->batch = count_or(settings->batch, ALL_ROWS);
        plan_length(settings, problem->dataset->total);
        plan_rate(settings);
    }
    settings->precision = text_or(settings->precision, isnan(settings->lr) ? "f64" : "f32");
}
