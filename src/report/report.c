#include "report/report.h"

#include "report/sections.h"

#include <unistd.h>

enum { MOST_RUNS = 50 };

/* Where the run read them, or else beside the run, where they are after a move. */
static TextList find_data(const Context *context, const Fitted *run) {
    const Entry *files = record_find(&run->record, "/data/files");
    TextList paths = {0};
    if (context->settings->data)
        text_list_add(context->pool, &paths, context->settings->data);
    const char *slash = strrchr(run->path, '/');
    int folder = slash ? (int)(slash + 1 - run->path) : 0;
    for (size_t i = 0; files && !context->settings->data && i < files->texts.count; i++) {
        const char *path = files->texts.items[i];
        const char *moved = pool_format(context->pool, "%.*s%s", folder, run->path, basename(path));
        text_list_add(context->pool, &paths,
                      access(path, F_OK) != 0 && access(moved, F_OK) == 0 ? moved : path);
    }
    return paths;
}

static bool open_data(Context *context, Fitted *run, Scorer *scorer, Error *error) {
    DataRequest request = {.paths = find_data(context, run),
                           .weights = run->settings.weights,
                           .sigma = run->settings.sigma};
    if (!request.paths.count)
        return fail(error, "%s was trained on rows in memory", run->path);
    /* These are the run's own files, so its --separator, --header and the like hold. */
    Settings as_trained = run->settings;
    as_trained.x = as_trained.y = NULL;
    Context reading = *context;
    reading.settings = &as_trained;
    Dataset *dataset = fitted_open_data(&reading, run, request, error);
    return dataset && scorer_init(scorer, context, run, dataset, error);
}

static bool write_sections(const Html *html, Context *context, Fitted *runs, size_t count,
                           Error *error) {
    bool planar = json_get_real(runs->summary, "parameters") == 2;
    Scorer scorer;
    Error no_data = {0};
    bool has_data = runs->schema && (count == 1 || planar) &&
                    open_data(context, runs, &scorer, context->settings->data ? error : &no_data);
    if (count == 1) {
        write_outcome(html, runs);
        write_parameters(html, runs);
    }
    charts_begin(html, "Progress");
    if (count == 1)
        write_curves(html, runs);
    else
        write_compared_curves(html, runs, count);
    if (planar && !write_landscape(html, context, runs, count, has_data ? &scorer : NULL, error))
        return false;
    charts_end(html);
    if (count > 1)
        write_comparison(html, runs, count);
    else if (has_data && !write_fit(html, &scorer, error))
        return false;
    if (error_is_set(&no_data)) {
        log_line(&context->log, "the fit is not shown (%s); name the data with --data",
                 no_data.message);
        html_element(html, "p class=note", "The fit is not shown (%s). Name the data with --data.",
                     no_data.message);
    }
    if (count == 1) {
        write_usage(html, runs);
        write_settings(html, runs);
    }
    return true;
}

json_t *report_write(Context *context, TextList run_paths, Error *error) {
    const Settings *settings = context->settings;
    if (run_paths.count > MOST_RUNS) {
        error_set(error, SCREE_USAGE, "a report compares at most %d runs, not %zu", MOST_RUNS,
                  run_paths.count);
        return NULL;
    }
    Fitted *runs = pool_object(context->pool, run_paths.count * sizeof *runs, error);
    TextList inputs = {0};
    text_list_borrow(context->pool, &inputs, settings->plugin);
    for (size_t i = 0; i < run_paths.count; i++) {
        if (!runs || !fitted_fetch(context, run_paths.items[i], &runs[i], error))
            return NULL;
        TextList data = find_data(context, &runs[i]);
        text_list_add(context->pool, &inputs, run_paths.items[i]);
        for (size_t j = 0; j < data.count; j++)
            text_list_add(context->pool, &inputs, data.items[j]);
    }
    Output *output =
        output_begin(settings->output, inputs, settings->overwrite, context->pool, error);
    const char *title = run_paths.count == 1
                            ? run_paths.items[0]
                            : pool_format(context->pool, "%zu runs compared", run_paths.count);
    Html html;
    if (!output || !html_begin(&html, output, title, context->pool, error))
        return NULL;
    write_sections(&html, context, runs, run_paths.count, error);
    if (!html_end(&html, output, error))
        return NULL;
    return json_pooled(context->pool, json_pack("{so}", "text", json_text(settings->output)));
}
