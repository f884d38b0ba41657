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

static bool has_path(const Fitted *run) {
    return json_get_real(run->summary, "parameters") == 2;
}

/* `scorer` has the first run's data, or is NULL. */
static bool write_progress(const Html *html, Context *context, const Fitted *runs, size_t count,
                           Scorer *scorer, Error *error) {
    charts_begin(html, "Progress");
    if (count == 1)
        write_curves(html, runs);
    else
        write_compared_curves(html, runs, count);
    bool written = !has_path(runs) || write_landscape(html, context, runs, count, scorer, error);
    charts_end(html);
    return written;
}

/* Data that have gone leave a note, and only those that --data names are required. */
static Scorer *find_scorer(const Html *html, Context *context, Fitted *run, Scorer *scorer,
                           Error *error) {
    Error lack = {0};
    if (run->schema && open_data(context, run, scorer, context->settings->data ? error : &lack))
        return scorer;
    if (error_is_set(&lack)) {
        log_line(&context->log, "the fit is not shown (%s); name the data with --data",
                 lack.message);
        html_element(html, "p class=note", "The fit is not shown (%s). Name the data with --data.",
                     lack.message);
    }
    return NULL;
}

static void write_one(const Html *html, Context *context, Fitted *run, Error *error) {
    write_outcome(html, run);
    write_parameters(html, run);
    Scorer room, *scorer = find_scorer(html, context, run, &room, error);
    if (write_progress(html, context, run, 1, scorer, error) && scorer)
        write_fit(html, scorer, error);
    write_usage(html, run);
    write_settings(html, run);
}

static void write_several(const Html *html, Context *context, Fitted *runs, size_t count,
                          Error *error) {
    Scorer room, *scorer = has_path(runs) ? find_scorer(html, context, runs, &room, error) : NULL;
    write_progress(html, context, runs, count, scorer, error);
    write_comparison(html, runs, count);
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
    if (run_paths.count == 1)
        write_one(&html, context, runs, error);
    else
        write_several(&html, context, runs, run_paths.count, error);
    if (!html_end(&html, output, error))
        return NULL;
    return json_pooled(context->pool, json_pack("{so}", "text", json_text(settings->output)));
}
