/* A run from its settings to its status: claim the output, assemble, loop, finish. */
#include "train/train.h"

#include "comm/heartbeat.h"
#include "core/sizes.h"
#include "train/fitted.h"
#include "train/run.h"
#include "train/stored_model.h"
#include "train/stored_settings.h"

#include <inttypes.h>
#include <strings.h>

static bool check_optimizer(Settings *given, Pool *pool, Error *error) {
    if (!given->optimizer || strcasecmp(given->optimizer, "auto") == 0) {
        given->optimizer = NULL;
        return true;
    }
    const Method *found = method_find(given->optimizer);
    if (found) {
        given->optimizer = found->name;
        return true;
    }
    TextList names = {0};
    for (const Method *const *method = method_list; *method; method++)
        text_list_add(pool, &names, (*method)->name);
    error_set(error, SCREE_USAGE, "--optimizer is '%s' but must be auto or one of %s",
              given->optimizer, text_join(pool, names, ", ", names.count));
    const char *nearest = text_nearest(names, given->optimizer);
    if (nearest)
        error_append(error, "; did you mean %s?", nearest);
    return false;
}

static bool check_settings(Settings *given, Pool *pool, Error *error) {
    if (given->standardize && given->no_standardize)
        return fail_usage(error, "give only one of --standardize and --no-standardize");
    if (given->resume && given->overwrite)
        return fail_usage(error, "give only one of --resume and --overwrite");
    if (given->init_from && text_is(given->init, "zeros"))
        return fail_usage(error, "give only one of --init zeros and --init-from");
    if (given->resume && !given->output)
        return fail_usage(error, "--resume needs the run file; add -o RUN.h5");
    if (given->patience > 0 && (given->starts > 1 || given->constraints.count))
        return fail_usage(error, "--patience does not go with --starts or --constraint");
    if (given->momentum >= 1)
        return fail_usage(error, "--momentum is %g but must be below 1", given->momentum);
    return check_optimizer(given, pool, error);
}

static bool claim_output(Run *run, Error *error) {
    Context *context = run->context;
    const Settings *given = &run->given;
    run->previous.pool = &run->previous_pool;
    if (given->output && context->comm->rank == 0) {
        TextList inputs = {0};
        const char *others[] = {given->validation, given->init_from, given->plugin};
        for (size_t i = 0; i < run->request->paths.count; i++)
            text_list_add(context->pool, &inputs, run->request->paths.items[i]);
        for (size_t i = 0; i < COUNT_OF(others); i++)
            if (others[i])
                text_list_add(context->pool, &inputs, others[i]);
        run->file =
            run_file_claim(given, inputs, &run->previous, context->pool, &context->log, error);
    }
    return record_share(context->comm, &run->previous, error);
}

static bool recall_params(const Run *run, Record record, TrainResult *result, Error *error) {
    const char *named = stored_init(&record);
    Fitted fitted;
    Layout layout;
    double *values;
    if (named) {
        if (!layout_parse_init(named, &layout, &values, record.pool, error))
            return false;
        *result = (TrainResult){result->summary, values, layout.size};
        return true;
    }
    if (!fitted_from_record(run->given.output, record, &fitted, error) ||
        !fitted_build(&fitted, NULL, NULL, error))
        return false;
    *result = (TrainResult){result->summary, fitted.values, fitted.model->layout.size};
    return true;
}

/* Fills `result` where the earlier run has nothing left to do. */
static bool take_up_previous(Run *run, TrainResult *result, Error *error) {
    Pool *pool = run->context->pool;
    Record lasting = run->previous;
    lasting.pool = pool;
    Settings before;
    json_t *summary = stored_json(&lasting, run->given.output, "@summary", error);
    if (!summary || !stored_settings(&lasting, run->given.output, GIVEN_SETTINGS, &before, error))
        return false;
    if (run->given.init_from && !run->given.init) /* it came from that file */
        run->given.init = before.init;
    if (!settings_allow_resume(&before, &run->given, pool, error))
        return false;
    run->timing.earlier = summary;
    run->timing.earlier_train =
        real_or(json_get_real(json_object_get(summary, "seconds"), "train"), 0);
    for (RunStatus status = RUN_CONVERGED; status <= RUN_NOT_CONVERGED; status++)
        if (text_is(json_get_text(summary, "status"), run_status_name(status)) &&
            settings_stop_alike(&before, &run->given, pool)) {
            log_line(&run->context->log, "%s has already ended; raise --epochs or --steps to go on",
                     run->given.output);
            run_end(run, status, json_get_text(summary, "stop_reason"));
            result->summary = summary;
            recall_params(run, lasting, result, error);
        }
    return comm_agree(run->context->comm, error);
}

static void announce(const Run *run) {
    const Problem *problem = &run->problem;
    const Settings *settings = &problem->settings;
    const Comm *comm = run->context->comm;
    Pool *pool = run->context->pool;
    TextList choices = {0};
    text_list_add(pool, &choices,
                  pool_format(pool, "%s with %zu parameter%s", problem->name,
                              problem->objective->size, problem->objective->size == 1 ? "" : "s"));
    text_list_add(
        pool, &choices,
        pool_format(pool, "%s%s", run->given.optimizer ? "" : "auto chose ", run->method->name));
    if (run->batches)
        text_list_add(pool, &choices, pool_format(pool, "batch %" PRId64, settings->batch));
    if (!isnan(settings->lr))
        text_list_add(
            pool, &choices,
            pool_format(pool, "%s rate %g", text_or(settings->schedule, "constant"), settings->lr));
    text_list_add(pool, &choices,
                  pool_format(pool, "%d rank%s of %d thread%s", comm->size,
                              comm->size == 1 ? "" : "s", run->context->threads,
                              run->context->threads == 1 ? "" : "s"));
    if (run->previous.first)
        text_list_add(pool, &choices,
                      pool_format(pool, "resuming after update %" PRId64, run->progress.updates));
    const char *chosen = text_join(pool, choices, ", ", choices.count);
    if (!problem->dataset) {
        log_line(&run->context->log, "%s", chosen);
        return;
    }
    bool classes = problem->dataset->schema->task == TASK_CLASSES;
    log_line(&run->context->log, "%s: %s; %s by %s", problem->dataset->source,
             problem->dataset->summary, classes ? "classification" : "regression", chosen);
}

/* Not an error, so that one command line can try every optimizer. */
static void note_unused_options(const Run *run) {
    const Settings *given = &run->given;
    const Method *method = run->problem.method;
    bool has_rate = method->traits & METHOD_BATCHES,
         heavy = text_is(method->name, "momentum") || text_is(method->name, "nesterov");
    const char *unused[] = {
        !isnan(given->lr) && !has_rate && !text_is(method->name, "fista") ? "lr" : NULL,
        given->schedule && !has_rate ? "schedule" : NULL,
        !isnan(given->clip) && !has_rate ? "clip" : NULL,
        !isnan(given->momentum) && !heavy ? "momentum" : NULL,
        !isnan(given->weight_decay) && !text_is(method->name, "adamw") ? "weight-decay" : NULL};
    for (size_t i = 0; i < COUNT_OF(unused); i++)
        if (unused[i])
            log_line(&run->context->log, "%s has no use for --%s", method->name, unused[i]);
}

static void report_status(const Run *run, Error *error) {
    const char *output = run->given.output, *reason = text_or(run->reason, "");
    if (run->status == RUN_DIVERGED && output)
        error_set(error, SCREE_FAILED, "%s. %s holds the model from update %" PRId64, reason,
                  output, run->progress.updates);
    else if (run->status == RUN_DIVERGED)
        error_set(error, SCREE_FAILED, "%s", reason);
    else if (run->status == RUN_NOT_CONVERGED)
        error_set(error, SCREE_NOT_CONVERGED, "not converged: %s", reason);
    else if (run->status == RUN_INTERRUPTED)
        error_set(error, SCREE_INTERRUPTED, "stopped, since %s%s", reason,
                  output ? "; --resume continues the run" : "");
}

static bool solve(Run *run, TrainResult *result, Error *error) {
    if (!run_assemble(run, error) || !run_create_solver(run, error)) {
        if (error->status == SCREE_INTERRUPTED)
            error_append(error, " before any update; run it again with --resume");
        return false;
    }
    announce(run);
    note_unused_options(run);
    run->previous = (Record){0};
    pool_release(&run->previous_pool);
    /* Until a save has been timed, assume a slow file system. */
    alarm_expect_save(&run->alarm, (double)run->problem.objective->size * 32 / 100e6);
    return run_loop(run, error) && run_finish(run, result, error);
}

void train(Context *context, const TrainRequest *request, TrainResult *result, Error *error) {
    const Settings *callers = context->settings;
    Run run = {.context = context, .request = request, .given = *callers};
    context->settings = &run.given;
    bool done = check_settings(&run.given, context->pool, error) &&
                alarm_set(&run.alarm, context, request->stop, request->began, error) &&
                heartbeat_start(context->comm, &run.given, &context->log, context->pool, error) &&
                claim_output(&run, error) &&
                (!run.previous.first || take_up_previous(&run, result, error)) &&
                (result->summary || solve(&run, result, error));
    if (done)
        report_status(&run, error);
    else
        *result = (TrainResult){0};
    alarm_silence(context->comm);
    pool_release(&run.previous_pool);
    context->settings = callers;
}
