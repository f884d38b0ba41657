#include "train/run.h"

const char *run_status_name(RunStatus status) {
    static const char *const names[] = {
        [RUN_RUNNING] = "running",         [RUN_CONVERGED] = "converged",
        [RUN_FINISHED] = "finished",       [RUN_NOT_CONVERGED] = "not-converged",
        [RUN_INTERRUPTED] = "interrupted", [RUN_DIVERGED] = "diverged"};
    return names[status];
}

TraceRow run_trace_row(const Run *run, double now) {
    const Objective *objective = run->problem.objective;
    TraceRow row = trace_blank_row();
    row.of[TRACE_UPDATE] = (double)run->progress.updates;
    row.of[TRACE_PASSES] = objective->passes;
    row.of[TRACE_EVALUATIONS] = objective->evaluations;
    row.of[TRACE_SECONDS] = run_seconds(run, now);
    if (run->trace.columns > TRACE_PARAM0) {
        double *path = row.of + TRACE_PARAM0;
        run_point(run, false, path);
        units_to_user(&run->problem.units, objective->size, path, path);
    }
    return row;
}

static void add_named_params(const Layout *layout, const double *params, json_t *summary) {
    if (!params || !layout->count || layout->tensors[0].rank != 0)
        return;
    json_t *named = json_object();
    for (size_t i = 0; i < layout->count; i++)
        json_object_set_new(named, layout->tensors[i].name,
                            json_finite(params[layout->tensors[i].offset]));
    json_object_set_new(summary, "params", named);
}

json_t *run_summary(Run *run, const double *params, double objective, Pool *pool) {
    const Problem *problem = &run->problem;
    const Dataset *dataset = problem->dataset;
    json_t *summary = json_pooled(
        pool, json_pack("{ss,so,ss,ss,si,si,sI,sI,sI,sI,sf,sI,so}", "status",
                        run_status_name(run->status), "stop_reason",
                        json_text(text_or(run->reason, "")), "model", problem->name, "optimizer",
                        run->method->name, "ranks", run->context->comm->size, "threads",
                        run->context->threads, "rows", (json_int_t)(dataset ? dataset->total : 0),
                        "rows_dropped", (json_int_t)(dataset ? dataset->dropped : 0), "parameters",
                        (json_int_t)problem->objective->size, "updates",
                        (json_int_t)run->progress.updates, "passes", problem->objective->passes,
                        "evaluations", (json_int_t)problem->objective->evaluations, "objective",
                        json_finite(objective)));
    if (dataset) {
        bool classes = dataset->schema->task == TASK_CLASSES;
        json_object_set_new(summary, "task",
                            json_string(classes ? "classification" : "regression"));
        json_object_set_new(summary, "data", json_text(dataset->summary));
    }
    if (run_has_best(run))
        json_object_set_new(summary, "best_update", json_integer(run->progress.best_update));
    add_named_params(problem->objective->layout, params, summary);
    return summary;
}
