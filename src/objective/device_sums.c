#include "objective/device_sums.h"

#include "core/sizes.h"
#include "kernel/combine.h"

DeviceSums *device_sums_create(const Device *device, const DeviceModel *model, Error *error) {
    Pool *pool = device->context->pool;
    DeviceSums *self = pool_object(pool, sizeof *self, error);
    if (!self)
        return NULL;
    size_t bytes = model->size * element_size(model->real);
    *self = (DeviceSums){device,
                         *model,
                         .network = device->table->create_network(device->gpu, model),
                         .params = device_allocate(device, bytes),
                         .vector = device_allocate(device, bytes),
                         .narrow_vector = pool_reserve(pool, model->size, sizeof(float)),
                         .ratios = device_allocate(device, model->targets * sizeof(double)),
                         .ratios_sent = POOL_NEW(pool, double, model->targets),
                         .totals = device_allocate_pinned(device, sizeof(DeviceTotals))};
    DeviceModel unrounded = *model;
    unrounded.bf16 = false;
    unrounded.step_rows = unrounded.steps = 0;
    self->unrounded =
        model->bf16 ? device->table->create_network(device->gpu, &unrounded) : self->network;
    return pool_ok(pool, error) && device_ok(device, error) ? self : NULL;
}

void device_sums_set_loss(const DeviceSums *self, const Loss *loss, DeviceStep *step) {
    size_t bytes = self->model.targets * sizeof(double);
    if (loss->ratios && memcmp(self->ratios_sent, loss->ratios, bytes) != 0)
        device_copy(self->device, self->ratios, memcpy(self->ratios_sent, loss->ratios, bytes),
                    bytes);
    step->loss_scale = loss->scale;
    step->scale_weight = loss->scale_weight;
    step->ratios = loss->ratios ? self->ratios : NULL;
}

static void begin_pass(const Terms *terms) {
    DeviceSums *self = terms->objective->on_device;
    const Device *device = self->device;
    size_t bytes = self->model.size * element_size(self->model.real);
    *self->totals = (DeviceTotals){0};
    device_copy(device, self->params, terms->params, bytes);
    if (terms->direction && !self->direction)
        self->direction = device_allocate(device, bytes);
    if (terms->direction)
        device_copy(device, self->direction, terms->direction, bytes);
    if (terms->matrix_count && !self->matrix)
        self->matrix = device_allocate(device, terms->matrix_count * sizeof(double));
}

static size_t add_rows(void *context, Rows rows, bool first, Error *error) {
    const Terms *terms = context;
    const DeviceSums *self = terms->objective->on_device;
    if (first)
        begin_pass(terms);
    DeviceWork work = {.totals = self->totals};
    DeviceStep *step = feed_add_front(self->feed, &work, rows, error);
    device_sums_set_loss(self, &terms->objective->model->loss, step);
    work.height = step->count;
    DevicePass pass = {.params = self->params,
                       .vector = terms->vector_count ? self->vector : NULL,
                       .first = first,
                       .exact = terms->exact,
                       .direction = terms->direction ? self->direction : NULL,
                       .matrix = terms->matrix_count ? self->matrix : NULL};
    if (work.height)
        self->device->table->pass(pass.vector ? self->network : self->unrounded, &work, &pass);
    feed_next(self->feed);
    device_ok(self->device, error);
    return work.height;
}

static void end_pass(void *context, void *sums, Error *error) {
    const Terms *terms = context;
    const DeviceSums *self = terms->objective->on_device;
    Element real = self->model.real;
    size_t size = terms->vector_count ? self->model.size : 0, tail = terms_tail(terms);
    bool widens = real != terms->type;
    memset(sums, 0, tail * element_size(terms->type));
    device_copy(self->device, widens ? self->narrow_vector : sums, self->vector,
                size * element_size(real));
    device_copy(self->device, element_at(sums, terms->type, terms->vector_count), self->matrix,
                terms->matrix_count * sizeof(double));
    device_finish(self->device, error);
    if (widens)
        combine(real)->add_to_doubles(size, self->narrow_vector, sums);
    real_set(sums, terms->type, tail + TAIL_LOSS, self->totals->loss);
    real_set(sums, terms->type, tail + TAIL_WEIGHT, self->totals->weight);
}

const Offload *device_sums_offload(const Terms *terms) {
    static const Offload offload = {add_rows, end_pass};
    const DeviceSums *self = terms->objective->on_device;
    if (!self)
        return NULL;
    const DeviceModel *model = &self->model;
    bool linear = model->depth == 1;
    bool has_matrix =
        linear && !model->sparse && model->layers[0].units == 1 && model->loss != LOSS_SOFTMAX;
    return (terms->direction && !linear) || (terms->matrix_count && !has_matrix) ? NULL : &offload;
}
