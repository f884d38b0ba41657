/* The MLP against a plain forward pass and finite differences, for every loss and activation. */
#include "model/mlp.h"

#include "core/random.h"
#include "core/sizes.h"
#include "losses.h"

#include "unit/check.h"

enum { ROWS = 19, FEATURES = 3, MOST_OUTPUTS = 3, MOST_PARAMS = 64, WIDEST = 5 };
static const size_t hidden[] = {WIDEST, 4};
static const double STEP = 1e-6;

typedef struct {
    Pool pool;
    MlpShape shape;
    Model *model;
    void *worker;
    size_t size;
    Block block;
    double x[ROWS * FEATURES], y[ROWS * MOST_OUTPUTS], weight[ROWS], params[MOST_PARAMS];
} Case;

static Model *create(Case *c, MlpShape shape, void **worker) {
    Error error = {0};
    Model *model = mlp_create(&shape, &c->pool, &error);
    assert_ok(model, &error);
    *worker = model->ops->create_worker(model, &c->pool, &error);
    assert_ok(*worker, &error);
    return model;
}

static void fill(size_t count, uint64_t key, double *values) {
    for (size_t i = 0; i < count; i++)
        values[i] = 0.7 * random_normal(key, i);
}

static void set_up(Case *c, Activation activation, const LossFunction *kind, bool bias) {
    Loss loss = {.kind = kind, .outputs = kind == &logistic_loss ? 1 : MOST_OUTPUTS, .scale = 0.8};
    *c = (Case){
        .shape = {FEATURES, hidden, 2, loss, activation, bias, ELEMENT_F64, false, true, true}};
    c->model = create(c, c->shape, &c->worker);
    c->size = c->model->layout.size;
    fill(COUNT_OF(c->x), 1, c->x);
    fill(COUNT_OF(c->y), 2, c->y);
    fill(c->size, 3, c->params);
    for (size_t i = 0; i < ROWS; i++) {
        c->weight[i] = (double)(i % 4) / 2;
        if (kind == &logistic_loss || kind == &cross_entropy_loss)
            c->y[i] = (double)(i % (kind == &logistic_loss ? 2 : MOST_OUTPUTS));
    }
    c->block = (Block){.count = ROWS,
                       .type = ELEMENT_F64,
                       .x = c->x,
                       .y = c->y,
                       .weight = bias ? c->weight : NULL};
    c->model->ops->set_params(c->worker, c->params);
}

static void for_every_case(void (*check)(Case *)) {
    for (int activation = ACTIVATION_RELU; activation <= ACTIVATION_SIGMOID; activation++)
        for (size_t kind = 0; kind < LOSS_COUNT; kind++)
            for (int bias = 0; bias < 2; bias++) {
                Case c;
                set_up(&c, (Activation)activation, LOSSES[kind], bias);
                check(&c);
                pool_release(&c.pool);
            }
}

static double activated(Activation activation, double z) {
    const double all[] = {fmax(z, 0), tanh(z), z * erfc(-z / sqrt(2)) / 2, 1 / (1 + exp(-z))};
    return all[activation];
}

static void check_outputs(Case *c) {
    double z[ROWS * MOST_OUTPUTS];
    size_t widths[] = {FEATURES, hidden[0], hidden[1], c->shape.loss.outputs};
    c->model->ops->predict(c->worker, &c->block, z);
    for (size_t row = 0; row < ROWS; row++) {
        double in[WIDEST] = {0}, out[WIDEST] = {0};
        const double *weight = c->params;
        memcpy(in, c->x + row * FEATURES, FEATURES * sizeof *in);
        for (size_t layer = 0; layer < 3; layer++) {
            const double *bias = weight + widths[layer] * widths[layer + 1];
            for (size_t unit = 0; unit < widths[layer + 1]; unit++) {
                out[unit] = c->shape.bias ? bias[unit] : 0;
                for (size_t i = 0; i < widths[layer]; i++)
                    out[unit] += *weight++ * in[i];
            }
            weight += c->shape.bias ? widths[layer + 1] : 0;
            for (size_t unit = 0; unit < WIDEST; unit++)
                in[unit] = activated(c->shape.activation, out[unit]);
        }
        for (size_t unit = 0; unit < widths[3]; unit++)
            assert_near(z[row * widths[3] + unit], out[unit], 1e-13);
    }
}

/* The loss, gradient and outputs with one parameter moved. */
static double moved(Case *c, size_t index, double change, double *gradient, double *z) {
    double kept = c->params[index];
    c->params[index] += change;
    double value = c->model->ops->loss(c->worker, &c->block, gradient, true);
    c->model->ops->predict(c->worker, &c->block, z);
    c->params[index] = kept;
    return value;
}

typedef struct {
    double gradient[MOST_PARAMS], hessian[MOST_PARAMS][MOST_PARAMS];
    double gauss_newton[MOST_PARAMS][MOST_PARAMS];
} Differences;

static void find_differences(Case *c, Differences *found) {
    enum { OUTPUTS = ROWS * MOST_OUTPUTS };
    size_t outputs = ROWS * c->shape.loss.outputs;
    double jacobian[MOST_PARAMS][OUTPUTS] = {{0}}, z[OUTPUTS], bend[OUTPUTS];
    for (size_t i = 0; i < c->size; i++) {
        double above[MOST_PARAMS], below[MOST_PARAMS];
        double rise = moved(c, i, STEP, above, jacobian[i]) - moved(c, i, -STEP, below, z);
        found->gradient[i] = rise / (2 * STEP);
        for (size_t j = 0; j < c->size; j++)
            found->hessian[i][j] = (above[j] - below[j]) / (2 * STEP);
        for (size_t k = 0; k < outputs; k++)
            jacobian[i][k] = (jacobian[i][k] - z[k]) / (2 * STEP);
    }
    LossRows rows = {ROWS, z, c->y, .weight = c->block.weight};
    c->model->ops->predict(c->worker, &c->block, z);
    loss_rows(&c->shape.loss, rows, NULL, bend, false);
    for (size_t i = 0; i < c->size; i++) {
        double curved[OUTPUTS];
        memcpy(curved, jacobian[i], sizeof curved);
        loss_apply_curvature(&c->shape.loss, rows, bend, curved);
        for (size_t j = 0; j < c->size; j++)
            for (size_t k = 0; k < outputs; k++)
                found->gauss_newton[i][j] += curved[k] * jacobian[j][k];
    }
}

static void check_curvature(Case *c, const Differences *expected, bool exact) {
    const double(*wanted)[MOST_PARAMS] = exact ? expected->hessian : expected->gauss_newton;
    double matrix[MOST_PARAMS * MOST_PARAMS] = {0}, gradient[MOST_PARAMS] = {0};
    double direction[MOST_PARAMS] = {0}, product[MOST_PARAMS] = {0};
    fill(c->size, 4, direction);
    c->model->ops->curvature(c->worker, &c->block, exact, gradient, matrix);
    c->model->ops->product(c->worker, &c->block, direction, exact, product);
    for (size_t i = 0; i < c->size; i++) {
        double sum = 0;
        for (size_t j = 0; j < c->size; j++)
            sum += wanted[i][j] * direction[j];
        assert_near(product[i], sum, 1e-5);
        assert_near(gradient[i], expected->gradient[i], 1e-6);
        for (size_t j = i; j < c->size; j++)
            assert_near(matrix[i * c->size + j], wanted[i][j], 1e-5);
    }
}

static void check_linearization(Case *c, const Differences *expected) {
    double columns[(MOST_PARAMS + 1) * ROWS * MOST_OUTPUTS];
    size_t height = ROWS * c->shape.loss.outputs;
    double value = c->model->ops->linearize(c->worker, &c->block, columns);
    assert_near(value, c->model->ops->loss(c->worker, &c->block, NULL, false), 1e-13);
    for (size_t i = 0; i < c->size; i++)
        for (size_t j = i; j <= c->size; j++) {
            double sum = 0;
            for (size_t k = 0; k < height; k++)
                sum += columns[i * height + k] * columns[j * height + k];
            assert_near(sum, j < c->size ? expected->gauss_newton[i][j] : expected->gradient[i],
                        1e-5);
        }
}

static void check_derivatives(Case *c) {
    Differences expected = {0};
    find_differences(c, &expected);
    check_curvature(c, &expected, true);
    check_curvature(c, &expected, false);
    check_linearization(c, &expected);
}

static void check_single_precision(Case *c) {
    float x[ROWS * FEATURES], params[MOST_PARAMS], gradient[MOST_PARAMS];
    double expected[MOST_PARAMS];
    for (size_t i = 0; i < COUNT_OF(x); i++)
        x[i] = (float)c->x[i];
    for (size_t i = 0; i < MOST_PARAMS; i++)
        gradient[i] = params[i] = (float)c->params[i];
    MlpShape shape = c->shape;
    Block block = c->block;
    shape.precision = block.type = ELEMENT_F32;
    block.x = x;
    void *worker = NULL;
    Model *model = create(c, shape, &worker);
    model->ops->set_params(worker, params);
    model->ops->loss(worker, &block, gradient, true);
    assert_near(model->ops->loss(worker, &block, gradient, false),
                c->model->ops->loss(c->worker, &c->block, expected, true), 1e-5);
    for (size_t i = 0; i < c->size; i++)
        assert_near(gradient[i], 2 * expected[i], 1e-4);
}

/* The same rows, with their features spread over `width` columns. Wide ones are read in place. */
static void check_sparse_width(Case *c, size_t width) {
    double values[ROWS * FEATURES], *x = POOL_NEW(&c->pool, double, ROWS *width);
    int32_t column[ROWS * FEATURES];
    int64_t row_start[ROWS + 1] = {0}, stored = 0;
    for (size_t i = 0; i < COUNT_OF(c->x); i++) {
        size_t at = i % FEATURES * (width / FEATURES);
        values[stored] = x[i / FEATURES * width + at] = fmax(c->x[i], 0);
        column[stored] = (int32_t)at;
        stored += c->x[i] > 0;
        row_start[i / FEATURES + 1] = stored;
    }
    Block blocks[] = {c->block, c->block};
    blocks[0].x = x;
    blocks[1].x = values;
    blocks[1].row_start = row_start;
    blocks[1].column = column;
    MlpShape shape = c->shape;
    shape.features = width;
    shape.matrices = false;
    void *worker = NULL;
    Model *model = create(c, shape, &worker);
    size_t size = model->layout.size;
    double *params = POOL_NEW(&c->pool, double, 3 * size),
           *sums[] = {params + size, params + 2 * size}, value[2];
    fill(3 * size, 5, params);
    model->ops->set_params(worker, params);
    for (size_t i = 0; i < 2; i++) {
        value[i] = model->ops->loss(worker, &blocks[i], sums[i], true);
        model->ops->product(worker, &blocks[i], params, true, sums[i]);
    }
    assert_near(value[1], value[0], 1e-12);
    for (size_t i = 0; i < size; i++)
        assert_near(sums[1][i], sums[0][i], 1e-11);
}

static void check_sparse_rows(Case *c) {
    check_sparse_width(c, FEATURES);
    check_sparse_width(c, 300);
}

/* Wide enough that units which never fire are skipped. Each third one is held at 0. */
static void idle_units_leave_the_gradient_right(void **unused) {
    (void)unused;
    static const size_t wide[] = {130, 129};
    Case c;
    set_up(&c, ACTIVATION_RELU, &squared_loss, true);
    c.shape.hidden = wide;
    c.shape.matrices = false;
    Model *model = create(&c, c.shape, &c.worker);
    size_t size = model->layout.size,
           biases[] = {FEATURES * wide[0], (FEATURES + 1 + wide[1]) * wide[0]};
    double *params = POOL_NEW(&c.pool, double, 2 * size), *gradient = params + size;
    fill(2 * size, 7, params);
    for (size_t i = 0; i < size; i++)
        params[i] /= 8;
    for (size_t layer = 0; layer < 2; layer++)
        for (size_t unit = layer; unit < wide[layer]; unit += 3)
            params[biases[layer] + unit] = -100;
    model->ops->set_params(c.worker, params);
    model->ops->loss(c.worker, &c.block, gradient, true);
    for (size_t i = 0; i < size; i += 37) {
        double sides[2] = {0}, kept = params[i];
        for (size_t side = 0; side < 2; side++) {
            params[i] = kept + (side ? STEP : -STEP);
            for (size_t row = 0; row < ROWS; row++) { /* one row alone skips nothing */
                Block one = block_slice(&c.block, FEATURES, MOST_OUTPUTS, row, 1);
                sides[side] += model->ops->loss(c.worker, &one, NULL, false);
            }
        }
        params[i] = kept;
        assert_near(gradient[i], (sides[1] - sides[0]) / (2 * STEP), 1e-6);
    }
    pool_release(&c.pool);
}

typedef struct {
    const double *gradient, *expected;
    size_t size, calls, least;
} Hearing;

static void check_final(void *context, size_t first) {
    Hearing *hearing = context;
    for (size_t i = first; i < hearing->size; i++)
        assert_near(hearing->gradient[i], hearing->expected[i], 1e-13);
    hearing->calls++;
    hearing->least = first;
}

/* The layers span several bands, and some of their units are idle. */
static void a_listener_hears_only_of_final_numbers(void **unused) {
    (void)unused;
    Case c;
    set_up(&c, ACTIVATION_RELU, &squared_loss, true);
    MlpShape shape = c.shape;
    shape.hidden = (const size_t[]){385, 450};
    void *worker;
    const Model *model = create(&c, shape, &worker);
    size_t size = model->layout.size;
    double *params = POOL_NEW(&c.pool, double, size), *expected = POOL_NEW(&c.pool, double, size),
           *gradient = POOL_NEW(&c.pool, double, size);
    fill(size, 4, params);
    fill(size, 5, gradient);
    model->ops->set_params(worker, params);
    model->ops->loss(worker, &c.block, expected, true);
    Hearing hearing = {gradient, expected, size, .least = size};
    c.block.listener = &(Listener){check_final, &hearing};
    model->ops->loss(worker, &c.block, gradient, true);
    assert_true(hearing.calls > 3 && hearing.least == 0);
    pool_release(&c.pool);
}

#define TEST_EVERY_CASE(name, check)  \
    static void name(void **unused) { \
        (void)unused;                 \
        for_every_case(check);        \
    }
TEST_EVERY_CASE(outputs_match_a_plain_forward_pass, check_outputs)
TEST_EVERY_CASE(derivatives_match_finite_differences, check_derivatives)
TEST_EVERY_CASE(single_precision_follows_double, check_single_precision)
TEST_EVERY_CASE(sparse_rows_equal_dense_ones, check_sparse_rows)

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(outputs_match_a_plain_forward_pass),
                                       cmocka_unit_test(derivatives_match_finite_differences),
                                       cmocka_unit_test(single_precision_follows_double),
                                       cmocka_unit_test(sparse_rows_equal_dense_ones),
                                       cmocka_unit_test(idle_units_leave_the_gradient_right),
                                       cmocka_unit_test(a_listener_hears_only_of_final_numbers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
