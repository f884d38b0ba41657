#include "train/run.h"

#include "core/clock.h"
#include "train/fitted.h"
#include "train/penalties.h"
#include "train/stored_model.h"
#include "train/stored_settings.h"

static Task task_of_loss(const char *loss) {
    return !loss ? TASK_INFER : text_is(loss, "cross-entropy") ? TASK_CLASSES : TASK_REGRESSION;
}

static const char *default_model(const Schema *schema, const Settings *given) {
    if (schema->task == TASK_CLASSES)
        return schema->class_names.count > 2 ? "softmax" : "logistic";
    return text_is(given->loss, "poisson") ? "poisson" : "linear";
}

static bool open_validation_file(Run *run, DataRequest request, Error *error) {
    TextList paths = {0};
    text_list_add(run->context->pool, &paths, run->given.validation);
    request.paths = paths;
    request.memory = NULL;
    request.leading = 0;
    request.schema = run->problem.dataset->schema;
    request.task = request.schema->task;
    run->held_out = dataset_open(run->context, &request, error);
    return run->held_out;
}

static bool open_data(Run *run, Error *error) {
    Context *context = run->context;
    Problem *problem = &run->problem;
    const Settings *given = &run->given;
    DataRequest request = {.paths = run->request->paths,
                           .memory = run->request->rows,
                           .x = text_split(context->pool, given->x, ','),
                           .y = text_split(context->pool, given->y, ','),
                           .weights = given->weights,
                           .sigma = given->sigma,
                           .task = task_of_loss(given->loss),
                           .leading = real_or(given->first_rows, 0)};
    bool holds_out = given->validation && text_to_real(given->validation, &request.holdout);
    if (holds_out && !(request.holdout > 0 && request.holdout < 1))
        return fail_usage(error,
                          "--validation is %s but must be a file, or a fraction between 0 and 1",
                          given->validation);
    request.holdout = holds_out ? request.holdout : 0;
    if (problem->family->request_data)
        problem->family->request_data(context, problem->name, &request, error);
    if (!comm_agree(context->comm, error) ||
        !(problem->dataset = dataset_open(context, &request, error)))
        return false;
    run->held_out = problem->dataset->held_out;
    run->timing.read = problem->dataset->read_seconds;
    if (given->validation && !holds_out) {
        if (!open_validation_file(run, request, error))
            return false;
        run->timing.read += run->held_out->read_seconds;
    }
    problem->name = text_or(problem->name, default_model(problem->dataset->schema, given));
    return true;
}

static bool plan(Run *run, Error *error) {
    Problem *problem = &run->problem;
    Settings *settings = &problem->settings, before;
    *settings = run->given;
    if (!problem->family->plan(problem, error))
        return false;
    /* A limit that the user gave replaces the planned one. */
    if (run->given.steps >= 0 || run->given.epochs >= 0) {
        settings->steps = run->given.steps;
        settings->epochs = run->given.epochs;
    }
    if (run->previous.first) {
        if (!stored_settings(problem->origin, run->given.output, PLANNED_SETTINGS, &before, error))
            return false;
        settings_keep_fixed(&before, settings);
    }
    problem->method = method_find(text_or(settings->optimizer, ""));
    return problem->method ||
           fail(error, "%s: its optimizer is unknown; upgrade scree", run->given.output);
}

static bool align_shards(Run *run, Error *error) {
    Problem *problem = &run->problem;
    if (!problem->dataset || !run->given.reproducible)
        return true;
    problem->leaves =
        row_sum_leaves(problem->dataset, (size_t)count_or(problem->settings.batch, ALL_ROWS));
    if (problem->leaves < (size_t)run->context->comm->size)
        log_line(&run->context->log, "--reproducible keeps at most %zu ranks busy here",
                 problem->leaves);
    double read_before = problem->dataset->read_seconds;
    if (!dataset_align(problem->dataset, problem->leaves, error))
        return false;
    double reread = problem->dataset->read_seconds - read_before;
    run->timing.read += reread;
    comm_max(run->context->comm, &reread, 1, ELEMENT_F64);
    run->timing.train_began += reread;
    return !run->held_out || dataset_align(run->held_out, problem->leaves, error);
}

static bool choose_start(Run *run, Error *error) {
    Problem *problem = &run->problem;
    const Layout *layout = problem->objective->layout;
    const Settings *given = &run->given;
    if (given->init_from && !run->previous.first &&
        !stored_params(problem->origin, given->init_from, layout, problem->start, error))
        return false;
    if (text_is(given->init, "zeros"))
        memset(problem->start, 0, layout->size * sizeof *problem->start);
    else if (given->init && layout->count && layout->tensors[0].rank > 0)
        return fail_usage(error,
                          "--init is '%s', but a %s model takes only --init zeros or --init-from",
                          given->init, problem->name);
    return true;
}

static bool find_origin(Run *run, Error *error) {
    Fitted *source = pool_object(run->context->pool, sizeof *source, error);
    if (run->previous.first) {
        /* Copied, since the scaling that it gives must outlast the checkpoint's own pool. */
        Record *origin = pool_copy(run->context->pool, &run->previous, 1, sizeof *origin);
        if (origin)
            origin->pool = run->context->pool;
        run->problem.origin = origin;
    } else if (run->given.init_from) {
        if (!comm_agree(run->context->comm, error) ||
            !fitted_fetch(run->context, run->given.init_from, source, error))
            return false;
        run->problem.origin = &source->record;
        run->given.init = text_or(run->given.init, stored_init(&source->record));
    }
    return true;
}

bool run_assemble(Run *run, Error *error) {
    Context *context = run->context;
    Problem *problem = &run->problem;
    *problem = (Problem){
        .context = context, .family = &function_family, .callback = run->request->function};
    if (!run->request->minimizes &&
        !(problem->family = family_chosen(&run->given, &problem->name, error)))
        return false;
    if (!find_origin(run, error))
        return false;

    double began = clock_now();
    if (!run->request->minimizes && !open_data(run, error))
        return false;
    double slowest_read = run->timing.read;
    comm_max(context->comm, &slowest_read, 1, ELEMENT_F64);
    run->timing.train_began = fmin(began + slowest_read, clock_now());
    run->timing.comm_began = context->comm->seconds;

    if (!run_check_same_data(run, error) || !plan(run, error) || !align_shards(run, error))
        return false;
    problem->family->build(problem, error);
    if (!comm_agree(context->comm, error))
        return false;
    if (penalties_apply(problem, error) && bounds_apply(problem, error) &&
        choose_start(run, error) && run->held_out)
        run->validation = data_objective_create(context, run->held_out, problem->model,
                                                problem->scaling, problem->leaves, error);
    return comm_agree(context->comm, error);
}
