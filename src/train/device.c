/* Describes a problem to the GPU, and shares out the GPU's memory. */
#include "train/device.h"

#include "core/clock.h"
#include "core/sizes.h"
#include "model/mlp.h"
#include "objective/device_steps.h"

/* Of the device's memory: for a pass's rows, for the rows of the steps in one launch, and for
 * what CUDA and its libraries allocate as they go. */
enum { PASS_BYTES = 256 << 20, LAUNCH_BYTES = 64 << 20, SPARE_BYTES = 512 << 20 };
/* Arrays of the parameters' size that a rule may yet need: x, its gradient, two averages, four
 * for penalties and bounds, and two for soap. */
enum { RULE_ARRAYS = 10 };

static DeviceModel describe_model(const Problem *problem, DeviceUse use) {
    const Model *model = problem->model;
    const Layout *layout = &model->layout;
    DeviceLayer *layers = POOL_NEW(problem->context->pool, DeviceLayer, layout->count);
    DeviceModel described = {.layers = layers,
                             .size = layout->size,
                             .bias = layout->count > 1 && layout->tensors[1].rank == 1,
                             .sparse = problem->dataset->sparse,
                             .activation = problem->family == &mlp_family ? mlp_activation(model)
                                                                          : ACTIVATION_RELU,
                             .loss = model->loss.kind,
                             .targets = model->loss.kind == LOSS_SOFTMAX ? 1 : model->loss.outputs,
                             .real = model->precision,
                             .bf16 = model->precision == ELEMENT_F32 &&
                                     text_is(problem->context->settings->precision, "bf16"),
                             .step_rows = use.own_rows};
    size_t inputs = described.sparse ? 1 : model->features + 1, width = inputs;
    for (const Tensor *tensor = layout->tensors; layers && tensor < layout->tensors + layout->count;
         tensor += 1 + described.bias) {
        layers[described.depth++] = (DeviceLayer){tensor->shape[1], tensor->shape[0],
                                                  tensor->offset, tensor->offset + tensor->count};
        width += 2 * round_up(tensor->shape[0] + 1, 8);
    }
    size_t number = element_size(model->precision);
    size_t rows =
        size_max(problem->dataset->count, use.validation ? use.validation->dataset->count : 0);
    described.pass_rows = size_max(1, size_min(rows, PASS_BYTES / (width * number)));
    if (use.batch) /* by the whole batch, since all ranks must launch the same steps together */
        described.steps =
            size_clamp(LAUNCH_BYTES / (use.batch * inputs * number), 1, DEVICE_MOST_STEPS);
    return described;
}

/* Collective, so that ranks on one GPU measure it before any of them takes its part. */
static size_t room_for_rows(const Context *context, const DeviceModel *model) {
    const Device *device = context->device;
    size_t share = device->table->free_bytes(device->gpu) / (size_t)device->sharers;
    size_t spare =
        SPARE_BYTES + (model->steps ? RULE_ARRAYS * model->size * element_size(model->real) : 0);
    comm_barrier(context->comm);
    return size_min(share - size_min(share, spare),
                    (size_t)count_or(context->settings->device_memory, INT64_MAX));
}

static bool attach(DataObjective *objective, BlockFormat format, const DeviceSums *sums,
                   size_t *room, Error *error) {
    Pool *pool = objective->context->pool;
    format.type = objective->model->input;
    Feed *feed = feed_create(sums->device, objective->dataset, format, &sums->model, room, error);
    objective->on_device = feed ? pool_copy(pool, sums, 1, sizeof *sums) : NULL;
    if (objective->on_device)
        objective->on_device->feed = feed;
    return pool_ok(pool, error) && feed;
}

bool problem_use_device(Problem *problem, DeviceUse use, Error *error) {
    Context *context = problem->context;
    if (!device_open(context, error))
        return false;
    if (!context->device)
        return true;
    if (problem->family != &mlp_family && problem->family != &linear_family)
        return fail_usage(error,
                          "--device cuda trains networks and linear models, not a %s; leave it out",
                          problem->name);
    DeviceModel model = describe_model(problem, use);
    const DeviceSums *sums =
        pool_ok(context->pool, error) ? device_sums_create(context->device, &model, error) : NULL;
    if (!comm_agree(context->comm, error) || !sums)
        return false;
    size_t room = room_for_rows(context, &model);
    if (attach(problem->data, problem->scaling, sums, &room, error) &&
        (!use.validation || attach(use.validation, problem->scaling, sums, &room, error)) &&
        use.batch)
        problem->data->queue = device_steps_create(problem->data, use.batch, error);
    return comm_agree(context->comm, error);
}

bool run_use_device(Run *run, Error *error) {
    Context *context = run->context;
    double began = clock_now();
    DeviceUse use = {run->validation, 0, 0};
    if (run->batches && run->method->traits & METHOD_DESCENDS && !run_is_wrapped(run)) {
        use.batch = batches_size(run->batches, 0);
        use.own_rows = batches_most_rows(run->batches);
    }
    if (!problem_use_device(&run->problem, use, error))
        return false;
    const Device *device = context->device;
    const DeviceSums *sums = device ? run->problem.data->on_device : NULL;
    if (!sums)
        return true;
    bool held = feed_is_held(sums->feed);
    if (use.batch && run_prepare_bursts(run, error) && held)
        batches_stop_loading(run->batches);
    log_line(&context->log, "%s (%s)%s; the rows %s",
             text_count(context->pool, device->gpus, "GPU"), device->info.name,
             device->joined            ? ", summing by NCCL"
             : context->comm->size > 1 ? ", summing by MPI"
                                       : "",
             held ? "are held there" : "stream from the host");
    /* This is part of getting the rows into memory. */
    double seconds = clock_now() - began;
    run->timing.read += seconds;
    run->timing.train_began += seconds;
    return comm_agree(context->comm, error);
}

void run_describe_device(const Run *run, json_t *usage) {
    const Device *device = run->context->device;
    if (!device)
        return;
    json_t *described = json_object();
    json_set_text(described, "name", device->info.name);
    json_set_count(described, "gpus", (size_t)device->gpus);
    if (run->ahead)
        json_set_real(described, "step_seconds", run_burst_seconds(run));
    json_object_set_new(usage, "device", described);
}
