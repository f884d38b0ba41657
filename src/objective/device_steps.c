#include "objective/device_steps.h"

#include "core/sizes.h"
#include "kernel/combine.h"
#include "optim/eigenbasis.h"
#include "optim/rules/updater.h"

/* An array of the run's state, with its copy on the device. */
typedef struct {
    void *host, *device;
    size_t bytes;
} Mirror;

/* x and two averages, then the vectors and moments of each layer's two sides. */
enum { RULE_MIRRORS = 3, LAYER_MIRRORS = 4 };

struct DeviceSteps {
    DataObjective *objective;
    const DeviceSums *sums;
    const Device *device;
    size_t batch;
    Mirror *mirrors;
    size_t mirror_count; /* 0 until a method's first step */
    DeviceRule rule;
    bool host_is_stale, device_is_stale;

    DeviceWork work;  /* the steps that are not launched yet */
    size_t work_rows; /* of each of those, over all ranks */
    size_t queued;    /* since the last collection */
    DeviceTotals *totals;
    double *means, *losses; /* by queued step */
};

DeviceSteps *device_steps_create(DataObjective *objective, size_t batch, Error *error) {
    const DeviceSums *sums = objective->on_device;
    Pool *pool = objective->context->pool;
    DeviceSteps steps = {
        objective,
        sums,
        sums->device,
        batch,
        .mirrors = POOL_NEW(pool, Mirror, RULE_MIRRORS + LAYER_MIRRORS * sums->model.depth),

        .totals = device_allocate_pinned(sums->device, MOST_QUEUED_STEPS * sizeof(DeviceTotals)),
        .means = POOL_NEW(pool, double, MOST_QUEUED_STEPS),
        .losses = POOL_NEW(pool, double, MOST_QUEUED_STEPS)};
    DeviceSteps *self = pool_copy(pool, &steps, 1, sizeof steps);
    return pool_ok(pool, error) && device_ok(sums->device, error) ? self : NULL;
}

static void *mirror(DeviceSteps *self, void *host, size_t count) {
    size_t bytes = count * element_size(self->sums->model.real);
    if (!host)
        return NULL;
    self->mirrors[self->mirror_count] = (Mirror){host, device_allocate(self->device, bytes), bytes};
    return self->mirrors[self->mirror_count++].device;
}

static const DeviceBasis *mirror_bases(DeviceSteps *self, const Eigenbasis *bases, Pool *pool) {
    size_t depth = self->sums->model.depth;
    DeviceBasis *mirrored = bases ? POOL_NEW(pool, DeviceBasis, depth) : NULL;
    for (size_t i = 0; mirrored && i < depth; i++)
        for (int by_columns = 0; by_columns < 2; by_columns++) {
            const Side *side = by_columns ? &bases[i].columns : &bases[i].rows;
            mirrored[i].vectors[by_columns] = mirror(self, side->vectors, side->size * side->size);
            mirrored[i].moments[by_columns] = mirror(self, side->moments, side->size * side->size);
        }
    return mirrored;
}

static void sum_over_ranks(void *comm, void *values, size_t count, Element type) {
    comm_sum(comm, values, count, type);
}

static bool set_rule(DeviceSteps *self, const Descent *descent, Error *error) {
    const Device *device = self->device;
    const UpdateRecipe *recipe = descent->recipe;
    const UpdateArrays *moved = &recipe->mover->arrays;
    const UpdateArrays *averages = recipe->rotated ? &recipe->rotated->arrays : moved;
    Comm *comm = device->context->comm;
    Element real = self->sums->model.real;
    size_t size = self->sums->model.size, bytes = size * element_size(real);
    Pool pool = {0};
    void *l2 = self->objective->l2 ? pool_alloc(&pool, size, element_size(real)) : NULL;
    if (l2)
        combine(real)->from_doubles(size, self->objective->l2, l2);
    DeviceRule rule = {.l2 = device_upload(device, l2, bytes),
                       .clip = descent->clip,
                       .bases = mirror_bases(self, recipe->bases, &pool),
                       .reduce = comm->size > 1 && !device->joined ? sum_over_ranks : NULL,
                       .context = comm};
    rule.arrays.x = mirror(self, moved->x, size);
    rule.arrays.mean = mirror(self, averages->mean, size);
    rule.arrays.squares = mirror(self, averages->squares, size);
    rule.arrays.l1 = device_upload(device, moved->l1, bytes);
    rule.arrays.lower = device_upload(device, moved->lower, bytes);
    rule.arrays.upper = device_upload(device, moved->upper, bytes);
    if (pool_ok(&pool, error))
        device->table->set_rule(self->sums->network, &rule);
    self->rule = rule;
    device_finish(device, error);
    pool_release(&pool);
    return comm_agree(comm, error);
}

void device_steps_begin(DataObjective *objective) {
    DeviceSteps *self = objective->queue;
    if (!self)
        return;
    /* What an earlier method left. */
    const Device *device = self->device;
    const UpdateArrays *limits = &self->rule.arrays;
    void *constants[] = {(void *)self->rule.l2, limits->l1, limits->lower, limits->upper};
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        device->table->release(device->gpu, constants[i]);
    while (self->mirror_count)
        device->table->release(device->gpu, self->mirrors[--self->mirror_count].device);
    self->rule = (DeviceRule){0};
    self->host_is_stale = false;
    self->device_is_stale = objective->base.queues = true;
}

static void launch(DeviceSteps *self) {
    const Device *device = self->device;
    const DeviceModel *model = &self->sums->model;
    DeviceWork *work = &self->work;
    if (!work->steps)
        return;
    for (size_t i = 0; self->device_is_stale && i < self->mirror_count; i++)
        device_copy(device, self->mirrors[i].device, self->mirrors[i].host, self->mirrors[i].bytes);
    work->height = size_min(model->step_rows, self->work_rows);
    work->totals = self->totals + self->queued - work->steps;
    device->table->steps(self->sums->network, work,
                         work->steps == model->steps && self->work_rows == self->batch,
                         self->device_is_stale);
    feed_next(self->sums->feed);
    device_leave_if_lost(device);
    work->steps = 0;
    self->device_is_stale = false;
    self->host_is_stale = true;
}

bool device_steps_queue(DeviceSteps *self, const Descent *descent, Error *error) {
    DataObjective *objective = self->objective;
    const UpdateRecipe *recipe = descent->recipe;
    Comm *comm = objective->context->comm;
    if (!self->mirror_count && !set_rule(self, descent, error))
        return false;
    if (objective->global_rows != self->work_rows)
        launch(self);
    self->work_rows = objective->global_rows;
    DeviceStep *step = feed_add(self->sums->feed, &self->work, objective->rows, error);
    device_sums_set_loss(self->sums, &objective->model->loss, step);
    step->mean = data_objective_account(objective, objective->global_rows, 0);
    step->shrink = recipe->mover->shrink;
    step->factors = recipe->mover->factors;
    if (recipe->rotated)
        step->rotated = recipe->rotated->factors;
    objective->base.evaluations++;
    comm->reductions++;
    comm->reduced_bytes += (double)(objective->base.size * element_size(objective->base.precision));
    self->totals[self->queued] = (DeviceTotals){0};
    self->means[self->queued++] = step->mean;
    if (self->work.steps == self->sums->model.steps)
        launch(self);
    return true;
}

bool device_steps_collect(DeviceSteps *self, StepOutcome *outcomes, Error *error) {
    Comm *comm = self->objective->context->comm;
    size_t count = self->queued;
    launch(self);
    device_finish(self->device, error);
    device_leave_if_lost(self->device);
    self->queued = 0;
    if (!outcomes)
        return comm_agree(comm, error);
    for (size_t i = 0; i < count; i++)
        self->losses[i] = self->totals[i].loss;
    comm_sum(comm, self->losses, count, ELEMENT_F64);
    for (size_t i = 0; i < count; i++) {
        const DeviceTotals *totals = &self->totals[i];
        outcomes[i] =
            (StepOutcome){self->losses[i] * self->means[i] + totals->l2_term + totals->l1_term,
                          sqrt(totals->gradient_square), sqrt(totals->step_square)};
    }
    /* Unlike GPUs may round differently, and the ranks must decide alike. */
    comm_broadcast(comm, outcomes, count * sizeof *outcomes, 0);
    return comm_agree(comm, error);
}

void device_steps_fetch(Objective *objective, bool to_change) {
    DeviceSteps *self = ((DataObjective *)objective)->queue;
    launch(self);
    for (size_t i = 0; self->host_is_stale && i < self->mirror_count; i++)
        device_copy(self->device, self->mirrors[i].host, self->mirrors[i].device,
                    self->mirrors[i].bytes);
    if (self->host_is_stale)
        self->device->table->wait(self->device->gpu, NULL);
    self->host_is_stale = false;
    self->device_is_stale |= to_change;
}

bool device_steps_end(DataObjective *objective, Error *error) {
    if (!objective->queue)
        return true;
    objective_fetch(&objective->base, false);
    objective->base.queues = false;
    return device_steps_collect(objective->queue, NULL, error);
}
