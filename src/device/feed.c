#include "device/feed.h"

#include "core/sizes.h"

enum {
    BUFFERS = 3,            /* one being filled, one queued and one being read */
    BUFFER_BYTES = 8 << 20, /* beside which the cost of a launch is small */
    BLOCK_ROWS = 256
};

/* Rows as DeviceRows has them, writable. */
typedef struct {
    void *x;
    int64_t *row_start;
    int32_t *column;
    double *y, *weight;
    size_t value_room;
} Store;

typedef struct {
    Store store;
    size_t *index;
    size_t rows, values; /* so far */
    void *mark;          /* after the work that last read it */
} Buffer;

struct Feed {
    const Device *device;
    Dataset *dataset;
    BlockReader *reader;
    size_t targets, pass_rows, buffer_rows;
    DeviceRows form; /* the type and scaling of x */
    bool is_held;
    Store held;
    Buffer buffers[BUFFERS];
    size_t turn;
};

static bool device_holds_type(Element element) {
#define IS_IT(name, type) element == ELEMENT_##name ||
    return DEVICE_ELEMENTS(IS_IT) false;
#undef IS_IT
}

/* Gives the format for the reader. Rows that stay narrow are scaled on the device. */
static BlockFormat choose_form(Feed *self, BlockFormat format, Pool *pool) {
    const Dataset *dataset = self->dataset;
    Element stored = device_holds_type(dataset->stored) ? dataset->stored : dataset->native;
    bool narrow = !dataset->sparse && element_size(stored) < element_size(format.type);
    size_t features = dataset->schema->features;
    self->form = (DeviceRows){.element = narrow ? stored : format.type,
                              .rounds = format.type == ELEMENT_F32};
    format.most_rows = BLOCK_ROWS;
    if (!narrow || !(format.x_shift || format.x_scale))
        return format;
    double *both = POOL_NEW(pool, double, 2 * features);
    for (size_t i = 0; both && i < features; i++) {
        both[i] = format.x_shift ? format.x_shift[i] : 0;
        both[features + i] = scale_factor(format.x_scale, i);
    }
    self->form.shift = device_upload(self->device, both, 2 * features * sizeof *both);
    self->form.factor = self->form.shift ? self->form.shift + features : NULL;
    format.x_shift = format.x_scale = NULL;
    return format;
}

static double bytes_of(const Feed *self, double rows, double values) {
    bool sparse = self->dataset->sparse;
    size_t value = element_size(self->form.element) + (sparse ? sizeof(int32_t) : 0);
    size_t row = (self->targets + self->dataset->weighted + sparse) * sizeof(double);
    return rows * (double)row + values * (double)value;
}

static void allocate_values(const Feed *self, Store *store, size_t values, bool pinned) {
    const Device *device = self->device;
    store->value_room = values;
    store->x =
        device->table->allocate(device->gpu, values * element_size(self->form.element), pinned);
    if (self->dataset->sparse)
        store->column = device->table->allocate(device->gpu, values * sizeof(int32_t), pinned);
}

static Store allocate_store(const Feed *self, size_t rows, size_t values, bool pinned) {
    const Device *device = self->device;
    Store store = {
        .y = device->table->allocate(device->gpu, rows * self->targets * sizeof(double), pinned)};
    allocate_values(self, &store, values, pinned);
    if (self->dataset->sparse)
        store.row_start =
            device->table->allocate(device->gpu, (rows + 1) * sizeof(int64_t), pinned);
    if (self->dataset->weighted)
        store.weight = device->table->allocate(device->gpu, rows * sizeof(double), pinned);
    return store;
}

/* Sparse rows may be longer than their mean. */
static bool make_room(const Feed *self, Buffer *buffer, size_t values, Error *error) {
    const Device *device = self->device;
    Store old = buffer->store;
    if (values <= old.value_room)
        return true;
    allocate_values(self, &buffer->store, 2 * values, true);
    if (!device_ok(device, error)) {
        buffer->store = old;
        return false;
    }
    memcpy(buffer->store.x, old.x, buffer->values * element_size(self->form.element));
    memcpy(buffer->store.column, old.column, buffer->values * sizeof *old.column);
    device->table->release(device->gpu, old.x);
    device->table->release(device->gpu, old.column);
    return true;
}

/* Back to the stored type, which is exact. */
static void narrow_values(size_t count, const void *from, Element wide, void *to, Element stored) {
    /* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type. */
#define NARROW(name, Stored)               \
    if (stored == ELEMENT_##name)          \
        for (size_t i = 0; i < count; i++) \
            ((Stored *)to)[i] = (Stored)real_get(from, wide, i);
    /* NOLINTEND(bugprone-macro-parentheses) */
    DEVICE_ELEMENTS(NARROW)
#undef NARROW
}

static void append_block(const Feed *self, Buffer *buffer, const Block *block, Error *error) {
    size_t features = self->dataset->schema->features, first = block_row_start(block, features, 0);
    size_t count = block_row_start(block, features, block->count) - first;
    Store *store = &buffer->store;
    if (!make_room(self, buffer, buffer->values + count, error))
        return;
    const void *from = element_at(block->x, block->type, first);
    void *to = element_at(store->x, self->form.element, buffer->values);
    if (block->type == self->form.element)
        memcpy(to, from, count * element_size(block->type));
    else
        narrow_values(count, from, block->type, to, self->form.element);
    if (block->row_start) {
        memcpy(store->column + buffer->values, block->column + first, count * sizeof(int32_t));
        for (size_t i = 0; i <= block->count; i++)
            store->row_start[buffer->rows + i] =
                block->row_start[i] - (int64_t)first + (int64_t)buffer->values;
    }
    memcpy(store->y + buffer->rows * self->targets, block->y,
           block->count * self->targets * sizeof(double));
    if (store->weight)
        memcpy(store->weight + buffer->rows, block->weight, block->count * sizeof(double));
    buffer->rows += block->count;
    buffer->values += count;
}

static void append_rows(const Feed *self, Buffer *buffer, Rows rows, Error *error) {
    for (size_t done = 0; done < rows.count;) {
        Rows window = rows_slice(rows, done, size_min(self->dataset->window, rows.count - done));
        if (error_is_set(error) || !dataset_load(self->dataset, window, error))
            return;
        for (size_t at = 0; at < window.count; at += BLOCK_ROWS) {
            Rows part = rows_slice(window, at, size_min(BLOCK_ROWS, window.count - at));
            Block block = block_reader_fetch(self->reader, part);
            append_block(self, buffer, &block, error);
        }
        done += window.count;
    }
}

/* Reads as many of the first rows as a buffer takes, and starts reading those that follow. */
static void append_front(const Feed *self, Buffer *buffer, Rows rows, Error *error) {
    size_t most = size_min(self->pass_rows, size_min(self->buffer_rows, self->dataset->window));
    size_t count = size_min(most, rows.count);
    append_rows(self, buffer, rows_slice(rows, 0, count), error);
    if (count < rows.count && !error_is_set(error))
        dataset_read_ahead(self->dataset,
                           rows_slice(rows, count, size_min(most, rows.count - count)));
}

static Buffer *current_buffer(Feed *self) {
    return &self->buffers[self->turn % BUFFERS];
}

void feed_next(Feed *self) {
    const Device *device = self->device;
    Buffer *buffer = current_buffer(self);
    buffer->mark = device->table->mark(device->gpu, buffer->mark);
    self->turn++;
    buffer = current_buffer(self);
    buffer->rows = buffer->values = 0;
    if (buffer->mark)
        device->table->wait(device->gpu, buffer->mark);
}

static void hold_buffer(const Feed *self, Buffer *buffer, size_t row, size_t value) {
    const Device *device = self->device;
    const Store *from = &buffer->store, *to = &self->held;
    device_copy(device, element_at(to->x, self->form.element, value), from->x,
                buffer->values * element_size(self->form.element));
    device_copy(device, to->y + row * self->targets, from->y,
                buffer->rows * self->targets * sizeof *to->y);
    if (to->weight)
        device_copy(device, to->weight + row, from->weight, buffer->rows * sizeof *to->weight);
    if (!to->row_start)
        return;
    for (size_t i = 0; i <= buffer->rows; i++)
        from->row_start[i] += (int64_t)value;
    device_copy(device, to->row_start + row, from->row_start, (buffer->rows + 1) * sizeof(int64_t));
    device_copy(device, to->column + value, from->column, buffer->values * sizeof *to->column);
}

/* Takes all rows through the buffers, on to the device if `is_held`. Gives how many values. */
static size_t scan_rows(Feed *self, Error *error) {
    size_t values = 0, count = self->dataset->count;
    for (size_t row = 0; row < count && !error_is_set(error); feed_next(self)) {
        Buffer *buffer = current_buffer(self);
        append_front(self, buffer, (Rows){.first = row, .count = count - row}, error);
        if (self->is_held)
            hold_buffer(self, buffer, row, values);
        row += buffer->rows;
        values += buffer->values;
    }
    return values;
}

static void hold_rows(Feed *self, size_t *room, Error *error) {
    const Dataset *dataset = self->dataset;
    double rows = (double)dataset->count;
    if (bytes_of(self, rows, dataset->sparse ? 0 : rows * dataset->values_per_row) > (double)*room)
        return;
    size_t values =
        dataset->sparse ? scan_rows(self, error) : dataset->count * dataset->schema->features;
    double bytes = bytes_of(self, rows, (double)values);
    if (bytes > (double)*room)
        return;
    *room -= (size_t)bytes;
    self->held = allocate_store(self, dataset->count, values, false);
    self->is_held = device_ok(self->device, error);
    scan_rows(self, error);
}

Feed *feed_create(const Device *device, Dataset *dataset, BlockFormat format,
                  const DeviceModel *model, size_t *room, Error *error) {
    Pool *pool = device->context->pool;
    Feed *self = pool_object(pool, sizeof *self, error);
    if (!self)
        return NULL;
    *self = (Feed){device, dataset, .targets = model->targets, .pass_rows = model->pass_rows};
    self->reader = block_reader_create(dataset, choose_form(self, format, pool), pool, error);
    size_t step_rows = model->steps * model->step_rows;
    size_t fitting = (size_t)(BUFFER_BYTES / bytes_of(self, 1, dataset->values_per_row));
    self->buffer_rows = size_max(step_rows, size_clamp(fitting, 1, model->pass_rows));
    size_t values = (size_t)ceil((double)self->buffer_rows * dataset->values_per_row);
    for (size_t i = 0; i < BUFFERS; i++)
        self->buffers[i] =
            (Buffer){allocate_store(self, self->buffer_rows, values, true),
                     .index = device_allocate_pinned(device, size_max(step_rows, model->pass_rows) *
                                                                 sizeof(size_t))};
    if (self->reader && pool_ok(pool, error) && device_ok(device, error))
        hold_rows(self, room, error);
    dataset_settle(dataset);
    return device_finish(device, error) && !error_is_set(error) ? self : NULL;
}

bool feed_is_held(const Feed *self) {
    return self->is_held;
}

static DeviceStep *add_step(Feed *self, DeviceWork *work, size_t first, size_t count) {
    const Store *store = self->is_held ? &self->held : &current_buffer(self)->store;
    work->rows = self->form;
    work->rows.x = store->x;
    work->rows.row_start = store->row_start;
    work->rows.column = store->column;
    work->rows.y = store->y;
    work->rows.weight = store->weight;
    DeviceStep *step = &work->step[work->steps++];
    *step = (DeviceStep){.first = first, .count = count};
    return step;
}

DeviceStep *feed_add(Feed *self, DeviceWork *work, Rows rows, Error *error) {
    Buffer *buffer = current_buffer(self);
    size_t first = buffer->rows;
    if (!self->is_held) {
        append_rows(self, buffer, rows, error);
        return add_step(self, work, first, buffer->rows - first);
    }
    if (!rows.index)
        return add_step(self, work, rows.first, rows.count);
    memcpy(buffer->index + first, rows.index, rows.count * sizeof *rows.index);
    buffer->rows += rows.count;
    work->index = buffer->index;
    return add_step(self, work, first, rows.count);
}

DeviceStep *feed_add_front(Feed *self, DeviceWork *work, Rows rows, Error *error) {
    if (self->is_held)
        return feed_add(self, work, rows_slice(rows, 0, size_min(rows.count, self->pass_rows)),
                        error);
    append_front(self, current_buffer(self), rows, error);
    return add_step(self, work, 0, current_buffer(self)->rows);
}
