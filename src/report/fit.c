/* How the model meets its data: charts of a sample of rows, or a confusion matrix of all. */
#include "report/sections.h"

#include "core/random.h"
#include "core/sizes.h"

enum { MOST_POINTS = 2000, MOST_TARGETS = 4, MOST_CLASSES = 30, CURVE_POINTS = 400 };

/* The sums are columns of `count` numbers: the first feature, then each target and prediction. */
typedef struct {
    Scorer *scorer;
    Rows rows;
    size_t targets;
    double *scratch; /* for a block's responses and targets */
} Sample;

static double feature_at(const Fitted *fitted, const Block *block, size_t row) {
    double x =
        block->row_start ? 0 : real_get(block->x, block->type, row * fitted->schema->features);
    const BlockFormat *scaling = &fitted->scaling;
    return scaling->x_scale && scaling->x_shift ? x * scaling->x_scale[0] + scaling->x_shift[0] : x;
}

static void add_points(void *context, int thread, const Block *block, void *sums, bool first) {
    (void)first;
    const Sample *sample = context;
    Predictor *predictor = &sample->scorer->predictors[thread];
    const Model *model = predictor->fitted->model;
    size_t outputs = model->loss.outputs, count = sample->rows.count;
    double *response = sample->scratch + 2 * (size_t)thread * model->block_rows * outputs;
    predictor_run(predictor, block, response);
    const double *y = predictor_targets(predictor, block, response + block->count * outputs);
    double *column = (double *)sums + rows_position(sample->rows, block->rows);
    for (size_t i = 0; i < block->count; i++) {
        column[i] = feature_at(predictor->fitted, block, i);
        for (size_t k = 0; k < sample->targets; k++) {
            column[(1 + 2 * k) * count + i] = y[i * outputs + k];
            column[(2 + 2 * k) * count + i] = response[i * outputs + k];
        }
    }
}

/* The model between the rows, so that a few points still give a smooth curve. */
static Series trace_curve(const Sample *sample, const double *x, size_t target, Pool *pool) {
    Predictor *predictor = sample->scorer->predictors;
    const Fitted *fitted = predictor->fitted;
    Axis range = {0};
    axis_include(&range, x, sample->rows.count);
    double *xs = POOL_NEW(pool, double, CURVE_POINTS), *ys = POOL_NEW(pool, double, CURVE_POINTS),
           room;
    for (size_t i = 0; xs && ys && i < CURVE_POINTS; i++) {
        xs[i] = range.low + (range.high - range.low) * (double)i / (CURVE_POINTS - 1);
        Block block = fitted_block(fitted, 1, &xs[i], &room);
        predictor_run(predictor, &block, sample->scratch);
        ys[i] = sample->scratch[target];
    }
    return (Series){"fit", xs, ys, xs && ys ? CURVE_POINTS : 0, MARK_SOLID, 1};
}

static const char *target_name(const Fitted *fitted, size_t target, Pool *pool) {
    const char *formula = fitted->settings.formula, *equals = formula ? strchr(formula, '=') : NULL;
    TextList names = fitted->schema->target_names;
    if (equals)
        return pool_format(pool, "%.*s", (int)(equals - formula), formula);
    return target < names.count ? names.items[target] : "y";
}

static void write_target(const Html *html, const Sample *sample, const double *columns,
                         size_t target) {
    const Fitted *fitted = sample->scorer->fitted;
    const Schema *schema = fitted->schema;
    size_t count = sample->rows.count;
    const double *actual = columns + (1 + 2 * target) * count, *predicted = actual + count;
    const char *name = target_name(fitted, target, html->pool);
    bool curve = schema->features == 1 && !sample->scorer->dataset->sparse;
    const double *across = curve ? columns : predicted;
    Axis range = {0},
         axis = {.label = curve ? schema_feature_name(schema, 0, html->pool) : "predicted"};
    axis_include(&range, across, count);
    const double ends[] = {range.low, range.high}, zeros[] = {0, 0};
    double *residuals = POOL_NEW(html->pool, double, count);
    if (!residuals)
        return;
    for (size_t i = 0; i < count; i++)
        residuals[i] = actual[i] - predicted[i];
    Series fit[] = {{"rows", across, actual, count, MARK_DOTS, 0},
                    {"a perfect fit", ends, ends, 2, MARK_GUIDE, 0}};
    if (curve)
        fit[1] = trace_curve(sample, columns, target, html->pool);
    chart_write(html, (Chart){.title = curve ? "The fit" : "Actual against predicted",
                              .x = axis,
                              .y = {.label = name},
                              .series = fit,
                              .series_count = 2});
    const Series errors[] = {{NULL, across, residuals, count, MARK_DOTS, 0},
                             {NULL, ends, zeros, 2, MARK_GUIDE, 0}};
    chart_write(html, (Chart){.title = "Residuals",
                              .x = axis,
                              .y = {.label = "actual less predicted"},
                              .series = errors,
                              .series_count = 2});
}

static bool write_regression(const Html *html, Scorer *scorer, const char *rows, Error *error) {
    const Model *model = scorer->fitted->model;
    size_t scratch = 2 * (size_t)scorer->context->threads * model->block_rows * model->loss.outputs;
    Sample sample = {.scorer = scorer,
                     .targets = size_min(model->loss.outputs, MOST_TARGETS),
                     .scratch = pool_object(html->pool, scratch * sizeof(double), error)};
    if (!sample.scratch ||
        !row_sum_sample(scorer->sum, MOST_POINTS, random_key(0, "report"), &sample.rows, error))
        return false;
    Summand summand = {.count = (1 + 2 * sample.targets) * sample.rows.count,
                       .add = add_points,
                       .context = &sample};
    const double *columns = row_sum(scorer->sum, sample.rows, &summand, error);
    if (!columns)
        return false;
    html_element(html, "p class=note", "%zu of the %zu %s of %s%s.", sample.rows.count,
                 scorer->dataset->total, rows, scorer->dataset->source,
                 sample.targets < model->loss.outputs ? ", and the first targets only" : "");
    charts_begin(html, NULL);
    for (size_t target = 0; target < sample.targets; target++)
        write_target(html, &sample, columns, target);
    charts_end(html);
    return true;
}

/* Classes past the first MOST_CLASSES are counted as one. */
static void add_confusions(void *context, int thread, const Block *block, void *sums, bool first) {
    (void)first;
    Predictor *predictor = &((Scorer *)context)->predictors[thread];
    predictor_run(predictor, block, NULL);
    for (size_t i = 0; i < block->count; i++)
        ((double *)sums)[size_min((size_t)block->y[i], MOST_CLASSES) * (MOST_CLASSES + 1) +
                         size_min(predictor_class(predictor, i), MOST_CLASSES)]++;
}

static bool write_confusions(const Html *html, Scorer *scorer, const char *rows, Error *error) {
    TextList labels = scorer->fitted->schema->class_names;
    Summand summand = {.count = (size_t)(MOST_CLASSES + 1) * (MOST_CLASSES + 1),
                       .add = add_confusions,
                       .context = scorer};
    const double *counts = row_sum(scorer->sum, all_rows(scorer->dataset), &summand, error);
    if (!counts)
        return false;
    size_t shown = size_min(labels.count, MOST_CLASSES + 1);
    html_element(html, "p class=note",
                 "All %zu %s of %s, by actual class (down) and predicted class (across).",
                 scorer->dataset->total, rows, scorer->dataset->source);
    fputs("<div class=wide><table><thead><tr><th></th>", html->stream);
    for (size_t j = 0; j < shown; j++)
        html_element(html, "th", "%s", j < MOST_CLASSES ? labels.items[j] : "others");
    fputs("<tbody>", html->stream);
    for (size_t i = 0; i < shown; i++, counts += MOST_CLASSES + 1) {
        double total = 0;
        for (size_t j = 0; j < shown; j++)
            total += counts[j];
        fputs("<tr>", html->stream);
        html_element(html, "th", "%s", i < MOST_CLASSES ? labels.items[i] : "others");
        for (size_t j = 0; j < shown; j++)
            fprintf(html->stream, "<td class='n heat' style='--share:%.0f%%'>%.0f</td>",
                    55 * sqrt(counts[j] / fmax(1, total)), counts[j]);
    }
    html_table_end(html);
    return true;
}

bool write_fit(const Html *html, Scorer *scorer, const char *rows, Error *error) {
    bool classes = scorer->fitted->schema->task == TASK_CLASSES;
    html_element(html, "h2", classes ? "Confusion matrix" : "Fit");
    return classes ? write_confusions(html, scorer, rows, error)
                   : write_regression(html, scorer, rows, error);
}
