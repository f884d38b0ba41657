#include "train/coefficients.h"

#include "model/formula/expression.h"
#include "objective/error_bars.h"

enum { MOST_NAMES_SHOWN = 30 };

typedef struct {
    const Units *units;
    size_t size;
} Mapping;

static void change_to_user(const void *context, double *change) {
    const Mapping *mapping = context;
    units_to_user(mapping->units, mapping->size, change, change);
}

static bool has_error_bars(const Problem *problem) {
    const Settings *settings = &problem->settings;
    const Objective *objective = &problem->data->base;
    return !(settings->l2 > 0) && !(settings->l1 > 0) && objective->offers & OFFERS_GAUSS_NEWTON &&
           objective->size <= COEFFICIENTS_MOST && problem->model->loss.kind != LOSS_SOFTMAX;
}

static TextList active_constraints(const json_t *summary, Pool *pool) {
    const json_t *items = json_object_get(json_object_get(summary, "constraints"), "items");
    TextList texts = {0};
    for (size_t j = 0; j < json_array_size(items); j++)
        if (json_is_true(json_object_get(json_array_get(items, j), "active")))
            text_list_add(pool, &texts, json_get_text(json_array_get(items, j), "constraint"));
    return texts;
}

static const double *find_normals(TextList constraints, TextList names, const double *values,
                                  Pool *pool, Error *error) {
    double *normals = POOL_NEW(pool, double, constraints.count *names.count);
    for (size_t j = 0; j < constraints.count && pool_ok(pool, error); j++) {
        bool equality;
        Expression *excess = expression_parse_relation("--constraint", constraints.items[j], names,
                                                       &equality, pool, error);
        if (excess)
            expression_gradient(excess, values, normals + j * names.count);
    }
    return normals;
}

static const char *list_standing(const ErrorBars *bars, TextList names, ParameterStanding standing,
                                 Pool *pool) {
    TextList chosen = {0};
    for (size_t i = 0; i < names.count; i++)
        if (bars->standing[i] == standing)
            text_list_add(pool, &chosen, names.items[i]);
    return chosen.count ? text_join(pool, chosen, ", ", MOST_NAMES_SHOWN) : NULL;
}

static void explain_gaps(const ErrorBars *bars, TextList names, json_t *summary, Pool *pool) {
    const char *adrift = list_standing(bars, names, PARAMETER_UNIDENTIFIED, pool);
    const char *held = list_standing(bars, names, PARAMETER_AT_BOUND, pool);
    if (adrift)
        json_add_note(summary,
                      "not identifiable, so without error bars: %s; other values fit as well, as "
                      "with a repeated or constant column or a redundant parameter",
                      adrift);
    if (held)
        json_add_note(
            summary, "at a bound, so without error bars: %s; the others' errors take them as fixed",
            held);
    if (isnan(bars->quantile))
        json_add_note(summary, "there are no more rows than parameters, so the errors are unknown; "
                               "add rows, or give --sigma");
}

static bool add_error_bars(Problem *problem, Conclusion *conclusion, TextList names,
                           const double *values, ErrorBars *bars, Error *error) {
    size_t size = problem->data->base.size;
    Pool *pool = problem->context->pool;
    Mapping mapping = {&problem->units, size};
    json_t *summary = conclusion->summary;
    TextList active = active_constraints(summary, pool);
    if (active.count && problem->model->layout.tensors[0].rank > 0) {
        json_add_note(summary, "under an active constraint, only a --formula gets error bars");
        return true;
    }
    Fit fit = {.data = problem->data,
               .x = conclusion->x,
               .known_sigma = problem->settings.sigma,
               .to_user = change_to_user,
               .context = &mapping,
               .normals = find_normals(active, names, values, pool, error),
               .normal_count = active.count};
    if (!error_bars_compute(&fit, bars, pool, error))
        return false;
    json_set_real(summary, "degrees_of_freedom", bars->degrees_of_freedom);
    if (isfinite(bars->scatter))
        json_object_set_new(summary, fit.known_sigma ? "reduced_chi_square" : "residual_sd",
                            json_real(fit.known_sigma ? bars->scatter : sqrt(bars->scatter)));
    record_put_array(conclusion->record, "/covariance", ELEMENT_F64, 2, (size_t[]){size, size},
                     bars->covariance);
    record_put_texts(conclusion->record, "/covariance_names", names);
    explain_gaps(bars, names, summary, pool);
    return true;
}

bool report_coefficients(Problem *problem, Conclusion *conclusion, TextList names, Error *error) {
    Pool *pool = problem->context->pool;
    size_t size = problem->data->base.size;
    TextList scalars = layout_scalar_names(&problem->model->layout, pool);
    names = names.count ? names : scalars;
    double *values = POOL_NEW(pool, double, names.count);
    pool_ok(pool, error);
    if (!comm_agree(problem->context->comm, error))
        return false;
    if (names.count != size)
        return true;
    units_to_user(&problem->units, size, conclusion->x, values);
    ErrorBars bars = {0};
    if (has_error_bars(problem) &&
        !add_error_bars(problem, conclusion, names, values, &bars, error))
        return false;
    json_t *table = json_array(), *errors = json_object();
    for (size_t i = 0; i < size; i++) {
        double deviation = bars.covariance ? sqrt(bars.covariance[i * size + i]) : NAN;
        double reach = bars.quantile * deviation;
        json_t *row = json_object();
        json_set_text(row, "name", names.items[i]);
        json_set_real(row, "value", values[i]);
        json_set_real(row, "std_error", deviation);
        json_set_real(row, "low", values[i] - reach);
        json_set_real(row, "high", values[i] + reach);
        json_array_append_new(table, row);
        json_set_real(errors, names.items[i], deviation);
    }
    json_object_set_new(conclusion->summary, "coefficients", table);
    if (scalars.count)
        json_object_set(conclusion->summary, "std_errors", errors);
    json_decref(errors);
    return true;
}
