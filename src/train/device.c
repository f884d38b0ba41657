#include "train/device.h"

#include "core/clock.h"
#include "core/sizes.h"
#include "model/mlp.h"
#include "objective/device_steps.h"

/* A stop or a save waits for the steps that are queued, and each wait leaves the GPU idle for some
 * tens of microseconds. */
static const double BURST_SECONDS = 0.1;
enum { FIRST_BURST = DEVICE_MOST_STEPS, BURST_GROWTH = 16 };

/* Of the device's memory: for a pass's rows, for the rows of the steps in one launch, and for
 * what CUDA and its libraries allocate as they go. */
enum { PASS_BYTES = 256 << 20, LAUNCH_BYTES = 64 << 20, SPARE_BYTES = 512 << 20 };
/* Arrays of the parameters' size that a rule may yet need: x, its gradient, two averages, four
 * for penalties and bounds, and two for soap. */
enum { RULE_ARRAYS = 10 };

typedef struct Ahead {
    size_t count, next; /* of the steps that were made, and the one that the loop takes next */
    size_t wanted;      /* for the next burst */
    int64_t first_update;
    double seconds;
    StepOutcome outcomes[MOST_QUEUED_STEPS];
    double rates[MOST_QUEUED_STEPS];
    Tally tallies[MOST_QUEUED_STEPS];
} Ahead;

static bool steps_on_device(const Run *run) {
    return run->batches && run->method->traits & METHOD_DESCENDS && !run_is_wrapped(run);
}

static DeviceModel describe_model(const Run *run, Pool *pool) {
    const Problem *problem = &run->problem;
    const Model *model = problem->model;
    const Layout *layout = &model->layout;
    DeviceLayer *layers = POOL_NEW(pool, DeviceLayer, layout->count);
    DeviceModel described = {
        .layers = layers,
        .size = layout->size,
        .bias = !problem->settings.no_bias,
        .sparse = problem->dataset->sparse,
        .activation = problem->family == &mlp_family ? mlp_activation(model) : ACTIVATION_RELU,
        .loss = model->loss.kind,
        .targets = model->loss.kind == LOSS_SOFTMAX ? 1 : model->loss.outputs,
        .real = model->precision,
        .bf16 = model->precision == ELEMENT_F32 && text_is(problem->settings.precision, "bf16")};
    size_t inputs = described.sparse ? 1 : model->features + 1, width = inputs;
    for (const Tensor *tensor = layout->tensors; layers && tensor < layout->tensors + layout->count;
         tensor += 1 + described.bias) {
        layers[described.depth++] = (DeviceLayer){tensor->shape[1], tensor->shape[0],
                                                  tensor->offset, tensor->offset + tensor->count};
        width += 2 * round_up(tensor->shape[0] + 1, 8);
    }
    size_t number = element_size(model->precision);
    size_t rows = size_max(problem->dataset->count, run->held_out ? run->held_out->count : 0);
    described.pass_rows = size_max(1, size_min(rows, PASS_BYTES / (width * number)));
    if (steps_on_device(run)) {
        described.step_rows = batches_most_rows(run->batches);
        /* By the whole batch, since all ranks must launch the same steps together. */
        size_t batch_bytes = batches_size(run->batches, 0) * inputs * number;
        described.steps = size_clamp(LAUNCH_BYTES / batch_bytes, 1, DEVICE_MOST_STEPS);
    }
    return described;
}

/* Collective, so that ranks on one GPU measure it before any of them takes its part. */
static size_t room_for_rows(const Run *run, const DeviceModel *model) {
    const Device *device = run->context->device;
    size_t share = device->table->free_bytes(device->gpu) / (size_t)device->sharers;
    size_t spare =
        SPARE_BYTES + (model->steps ? RULE_ARRAYS * model->size * element_size(model->real) : 0);
    comm_barrier(run->context->comm);
    return size_min(share - size_min(share, spare),
                    (size_t)count_or(run->given.device_memory, INT64_MAX));
}

static bool attach(const Run *run, DataObjective *objective, const DeviceSums *sums, size_t *room,
                   Error *error) {
    BlockFormat format = run->problem.scaling;
    format.type = objective->model->input;
    Feed *feed = feed_create(sums->device, objective->dataset, format, &sums->model, room, error);
    objective->on_device = feed ? pool_copy(run->context->pool, sums, 1, sizeof *sums) : NULL;
    if (objective->on_device)
        objective->on_device->feed = feed;
    return pool_ok(run->context->pool, error) && feed;
}

static void prepare_steps(Run *run, Error *error) {
    DataObjective *data = run->problem.data;
    if (feed_is_held(data->on_device->feed))
        batches_stop_loading(run->batches);
    data->queue = device_steps_create(data, batches_size(run->batches, 0), error);
    if ((run->ahead = pool_object(run->context->pool, sizeof *run->ahead, error)))
        run->ahead->wanted = FIRST_BURST;
}

static bool move_to_device(Run *run, Error *error) {
    Context *context = run->context;
    DeviceModel model = describe_model(run, context->pool);
    const DeviceSums *sums =
        pool_ok(context->pool, error) ? device_sums_create(context->device, &model, error) : NULL;
    if (!comm_agree(context->comm, error) || !sums)
        return false;
    size_t room = room_for_rows(run, &model);
    if (attach(run, run->problem.data, sums, &room, error) &&
        (!run->validation || attach(run, run->validation, sums, &room, error)) && model.steps)
        prepare_steps(run, error);
    return comm_agree(context->comm, error);
}

bool run_use_device(Run *run, Error *error) {
    Context *context = run->context;
    const Problem *problem = &run->problem;
    double began = clock_now();
    if (!text_is(run->given.device, "cuda"))
        return true;
    if (problem->family != &mlp_family && problem->family != &linear_family)
        return fail_usage(error,
                          "--device cuda trains networks and linear models, not a %s; leave it out",
                          problem->name);
    if (!device_open(context, error) || !move_to_device(run, error))
        return false;
    const Device *device = context->device;
    log_line(&context->log, "%s (%s)%s; the rows %s",
             text_count(context->pool, device->gpus, "GPU"), device->info.name,
             device->joined            ? ", summing by NCCL"
             : context->comm->size > 1 ? ", summing by MPI"
                                       : "",
             feed_is_held(problem->data->on_device->feed) ? "are held there"
                                                          : "stream from the host");
    /* This is part of getting the rows into memory. */
    double seconds = clock_now() - began;
    run->timing.read += seconds;
    run->timing.train_began += seconds;
    return true;
}

static int64_t until_multiple(int64_t count, int64_t period) {
    return period - count % period;
}

/* A burst ends wherever the loop may want x, other than on a signal or the clock. */
static size_t burst_length(const Run *run) {
    int64_t updates = run->progress.updates, every = run->alarm.save_updates;
    int64_t stop_after = run->given.stop_after, made = updates - run->ahead->first_update;
    bool traces_x = run->trace.columns > TRACE_PARAM0;
    const int64_t limits[] = {
        traces_x ? 1 : (int64_t)run->ahead->wanted, until_multiple(updates, run->epoch_updates),
        every ? until_multiple(updates, every) : INT64_MAX,
        stop_after >= 0 ? stop_after - made : INT64_MAX, run->most_updates - updates};
    size_t length = MOST_QUEUED_STEPS;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        length = size_min(length, (size_t)limits[i]);
    return length;
}

static void adapt_burst(Run *run, double seconds) {
    Ahead *ahead = run->ahead;
    ahead->seconds += seconds;
    comm_max(run->context->comm, &seconds, 1, ELEMENT_F64);
    double fitting = (double)ahead->count * BURST_SECONDS / seconds;
    size_t wanted =
        (size_t)fmin(fitting, (double)size_min(BURST_GROWTH * ahead->wanted, MOST_QUEUED_STEPS));
    size_t launch = run->problem.data->on_device->model.steps;
    ahead->wanted = wanted > launch ? wanted - wanted % launch : size_max(wanted, 1);
}

static bool make_burst(Run *run, Error *error) {
    Ahead *ahead = run->ahead;
    Objective *objective = run->problem.objective;
    double began = clock_now();
    if (!objective->queues)
        ahead->first_update = run->progress.updates;
    objective->queues = true;
    size_t length = burst_length(run);
    for (size_t i = 0; i < length; i++) {
        int64_t made = run->progress.updates + (int64_t)i;
        Step step = {.update = made + 1,
                     .schedule = schedule_factor(&run->problem.schedule, made + 1)};
        run_select_rows(run, made, error);
        if (!run->method->step(run->solver, &step, error))
            return false;
        ahead->rates[i] = step.rate;
        ahead->tallies[i] = objective_tally(objective);
    }
    if (!device_steps_collect(run->problem.data->queue, ahead->outcomes, error))
        return false;
    ahead->count = length;
    ahead->next = 0;
    adapt_burst(run, clock_now() - began);
    return true;
}

bool run_take_device_step(Run *run, Step *step, size_t *rows, Error *error) {
    Ahead *ahead = run->ahead;
    if (!run_is_ahead(run) && !make_burst(run, error))
        return false;
    size_t i = ahead->next++;
    *rows = batches_size(run->batches, (size_t)(run->progress.updates % run->epoch_updates));
    objective_restore_tally(run->problem.objective, ahead->tallies[i]);
    step->rate = ahead->rates[i];
    step->value = ahead->outcomes[i].value;
    step->gradient_norm = step->measure ? ahead->outcomes[i].gradient_norm : NAN;
    step->step_norm = step->measure ? ahead->outcomes[i].step_norm : NAN;
    return true;
}

bool run_is_ahead(const Run *run) {
    return run->ahead && run->ahead->next < run->ahead->count;
}

void run_describe_device(const Run *run, json_t *usage) {
    const Device *device = run->context->device;
    if (!device)
        return;
    json_t *described = json_object();
    json_set_text(described, "name", device->info.name);
    json_set_count(described, "gpus", (size_t)device->gpus);
    if (run->ahead)
        json_set_real(described, "step_seconds", run->ahead->seconds);
    json_object_set_new(usage, "device", described);
}
