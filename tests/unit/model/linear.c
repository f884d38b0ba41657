/* The linear model and the losses against plain formulas and finite differences. */
#include "model/linear.h"
#include "core/random.h"
#include "core/sizes.h"

#include "losses.h"
#include "unit/check.h"

typedef struct {
    Pool pool;
    LinearShape shape;
    const Model *model;
    void *worker;
    Block block;
    double *x, *params; /* x is dense, whatever the block holds */
    size_t size;
} Case;

static double *draw(Case *test, size_t count, uint64_t key, double size) {
    double *values = POOL_NEW(&test->pool, double, count);
    for (size_t i = 0; i < count; i++)
        values[i] = size * random_normal(key, i);
    return values;
}

static void make_rows(Case *test, size_t rows, uint64_t key) {
    size_t features = test->shape.features, stored = 0;
    test->x = draw(test, rows * features, key, 1);
    void *values = POOL_NEW(&test->pool, double, rows *features);
    int64_t *starts = POOL_NEW(&test->pool, int64_t, rows + 1);
    int32_t *columns = POOL_NEW(&test->pool, int32_t, rows * features);
    for (size_t at = 0; at < rows * features; at++) {
        test->x[at] = fabs(test->x[at]) < 0.5 ? 0 : (float)test->x[at];
        if (test->x[at] != 0 || !test->shape.sparse) {
            columns[stored] = (int32_t)(at % features);
            real_set(values, test->shape.input, stored++, test->x[at]);
        }
        starts[at / features + 1] = (int64_t)stored;
    }
    test->block = (Block){rows,
                          test->shape.input,
                          values,
                          test->shape.sparse ? starts : NULL,
                          test->shape.sparse ? columns : NULL,
                          .rows = {.count = rows}};
}

static void make_targets(Case *test, uint64_t key) {
    const Loss *loss = &test->shape.loss;
    size_t rows = test->block.count;
    double *y = draw(test, rows * loss->outputs, key, 2), *weight = draw(test, rows, key + 1, 1);
    size_t levels = loss->kind == &logistic_loss        ? 2
                    : loss->kind == &cross_entropy_loss ? loss->outputs
                                                        : 5;
    for (size_t i = 0; !loss_has_residuals(loss) && i < rows * loss->outputs; i++)
        y[i] = (double)(random_bits(key, i) % levels);
    for (size_t i = 0; i < rows; i++)
        weight[i] = fmax(weight[i] + 1, 0);
    test->block.y = y;
    test->block.weight = key % 2 ? weight : NULL;
}

static void make_case(Case *test, uint64_t seed, size_t features, size_t outputs, size_t rows) {
    uint64_t bits = random_bits(1, seed);
    const LossFunction *kind = LOSSES[seed % LOSS_COUNT];
    outputs = kind == &logistic_loss        ? 1
              : kind == &cross_entropy_loss ? size_max(outputs, 2)
                                            : outputs;
    *test = (Case){.shape = {{.kind = kind, .outputs = outputs, .scale = 0.7},
                             features,
                             .bias = bits & 1,
                             .sparse = (bits & 6) == 6,
                             .input = bits & 8 ? ELEMENT_F32 : ELEMENT_F64}};
    Error error = {0};
    test->model = (const Model *)linear_model_create(test->shape, &test->pool, &error);
    assert_ok(test->model, &error);
    test->worker = test->model->ops->create_worker(test->model, &test->pool, &error);
    test->size = test->model->layout.size;
    test->params = draw(test, test->size, bits, 1 / sqrt((double)features));
    test->model->ops->set_params(test->worker, test->params);
    make_rows(test, size_min(rows, test->model->block_rows), bits + 1);
    make_targets(test, bits >> 8);
}

static double plain_term(const Loss *loss, double z, double y) {
    double size = fabs(z - y), scale = loss->scale;
    if (loss->kind == &huber_loss)
        return size <= scale ? size * size : 2 * scale * size - scale * scale;
    if (loss->kind == &cauchy_loss)
        return scale * scale * log(1 + pow(size / scale, 2));
    if (loss->kind == &poisson_loss)
        return exp(z) - y * z;
    if (loss->kind == &logistic_loss)
        return log(1 + exp(z)) - y * z;
    return size * size;
}

static double plain_loss(const Case *test, const double *params) {
    const Loss *loss = &test->shape.loss;
    size_t features = test->shape.features, outputs = loss->outputs;
    double sum = 0;
    for (size_t i = 0; i < test->block.count; i++) {
        double row = 0, exps = 0;
        for (size_t k = 0; k < outputs; k++) {
            double z = test->shape.bias ? params[outputs * features + k] : 0;
            for (size_t j = 0; j < features; j++)
                z += params[k * features + j] * test->x[i * features + j];
            exps += exp(z);
            if (loss->kind == &cross_entropy_loss)
                row -= (double)k == test->block.y[i] ? z : 0;
            else
                row += plain_term(loss, z, test->block.y[i * outputs + k]) / (double)outputs;
        }
        row += loss->kind == &cross_entropy_loss ? log(exps) : 0;
        sum += (test->block.weight ? test->block.weight[i] : 1) * row;
    }
    return sum;
}

static double *moved(Case *test, const double *direction, double length) {
    double *params = POOL_NEW(&test->pool, double, test->size);
    for (size_t i = 0; i < test->size; i++)
        params[i] = test->params[i] + length * direction[i];
    return params;
}

static double *gradient_at(Case *test, const double *params) {
    double *gradient = draw(test, test->size, 0, 1);
    test->model->ops->set_params(test->worker, params);
    test->model->ops->loss(test->worker, &test->block, gradient, true);
    test->model->ops->set_params(test->worker, test->params);
    return gradient;
}

/* The shapes cross every edge of the kernels' tiles. */
static void loss_and_gradient_match_plain_formulas(void **state) {
    (void)state;
    static const size_t outputs[] = {1, 1, 2, 3, 4, 5, 7, 10, 11, 50, 1};
    for (uint64_t seed = 0; seed < 400; seed++) {
        Case test;
        make_case(&test, seed, 1 + random_bits(2, seed) % (seed % 5 ? 20 : 150),
                  outputs[seed % COUNT_OF(outputs)], 1 + random_bits(3, seed) % 150);
        double expected = plain_loss(&test, test.params);
        assert_near(test.model->ops->loss(test.worker, &test.block, NULL, false), expected, 1e-12);
        const double *gradient = gradient_at(&test, test.params);
        const double *direction = draw(&test, test.size, seed, 1);
        double slope = 0, step = 1e-6;
        for (size_t i = 0; i < test.size; i++)
            slope += gradient[i] * direction[i];
        assert_near(slope,
                    (plain_loss(&test, moved(&test, direction, step)) -
                     plain_loss(&test, moved(&test, direction, -step))) /
                        (2 * step),
                    2e-6);
        pool_release(&test.pool);
    }
}

static const double *curvature_matrix(Case *test, bool exact) {
    size_t size = test->size;
    double *matrix = POOL_NEW(&test->pool, double, size *size);
    double *gradient = POOL_NEW(&test->pool, double, size);
    test->model->ops->curvature(test->worker, &test->block, exact, gradient, matrix);
    const double *expected = gradient_at(test, test->params);
    for (size_t i = 0; i < size; i++) {
        assert_near(gradient[i], expected[i], 1e-12);
        for (size_t j = 0; j < i; j++)
            matrix[i * size + j] = matrix[j * size + i];
    }
    return matrix;
}

static void hessian_matches_differences_of_gradients(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 120; seed++) {
        Case test;
        make_case(&test, seed, 1 + seed % 13, 1 + seed % 5, 30);
        const double *direction = draw(&test, test.size, seed, 1), step = 1e-7;
        const double *matrix = curvature_matrix(&test, true);
        const double *ahead = gradient_at(&test, moved(&test, direction, step));
        const double *behind = gradient_at(&test, moved(&test, direction, -step));
        double *product = POOL_NEW(&test.pool, double, test.size);
        test.model->ops->product(test.worker, &test.block, direction, true, product);
        for (size_t i = 0; i < test.size; i++) {
            double by_matrix = 0;
            for (size_t j = 0; j < test.size; j++)
                by_matrix += matrix[i * test.size + j] * direction[j];
            assert_near(product[i], (ahead[i] - behind[i]) / (2 * step), 1e-5);
            assert_near(by_matrix, product[i], 1e-11);
        }
        pool_release(&test.pool);
    }
}

static void least_squares_form_gives_gradient_and_matrix(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        Case test;
        make_case(&test, seed, 1 + seed % 7, 1 + seed % 5, 20);
        size_t size = test.size, height = test.block.count * test.shape.loss.outputs;
        double *columns = draw(&test, (size + 1) * height, 0, 1);
        test.model->ops->linearize(test.worker, &test.block, columns);
        const double *matrix = curvature_matrix(&test, false);
        const double *gradient = gradient_at(&test, test.params);
        for (size_t i = 0; i < size; i++)
            for (size_t j = 0; j <= size; j++) {
                double sum = 0;
                for (size_t line = 0; line < height; line++)
                    sum += columns[i * height + line] * columns[j * height + line];
                assert_near(sum, j < size ? matrix[i * size + j] : gradient[i], 1e-11);
            }
        pool_release(&test.pool);
    }
}

static void rough_passes_agree_to_single_precision(void **state) {
    (void)state;
    size_t tried = 0;
    for (uint64_t seed = 0; seed < 400; seed++) {
        Case test;
        make_case(&test, seed, 10 + random_bits(2, seed) % 150, 3 + seed % 11,
                  1 + random_bits(3, seed) % 150);
        const ModelOps *ops = test.model->ops;
        if (test.model->gains_by_roughness) {
            double *exact = gradient_at(&test, test.params), *rough = draw(&test, test.size, 0, 1);
            double expected = plain_loss(&test, test.params);
            ops->roughen(test.worker);
            assert_near(ops->loss(test.worker, &test.block, rough, true), expected, 1e-5);
            for (size_t i = 0; i < test.size; i++)
                assert_near(rough[i], exact[i], 1e-4);
            ops->set_params(test.worker, test.params);
            assert_near(ops->loss(test.worker, &test.block, NULL, false), expected, 1e-12);
            tried++;
        }
        pool_release(&test.pool);
    }
    assert_true(tried > 50);
}

static void extreme_outputs_keep_their_digits(void **state) {
    (void)state;
    const double z[] = {-800, 40, NAN, INFINITY}, y[] = {1, 1, 0, 0}, weight[] = {1, 1, 0, 0};
    double slope[4], bend[4], response[4];
    Loss logistic = {.kind = &logistic_loss, .outputs = 1},
         softmax = {.kind = &cross_entropy_loss, .outputs = 2};
    assert_near(loss_rows(&logistic, (LossRows){4, z, y, .weight = weight}, slope, bend, true), 800,
                1e-15);
    assert_near(slope[0], -1, 0);
    assert_near(slope[1] / exp(-40), -1, 1e-14);
    assert_true(slope[2] == 0 && slope[3] == 0 && bend[2] == 0 && bend[3] == 0);
    loss_response(&logistic, 2, z, response);
    assert_true(response[0] == 1 && response[1] == 0 && response[3] == 1);
    assert_near(response[2] / exp(-40), 1, 1e-14);

    assert_near(
        loss_rows(&softmax, (LossRows){2, z, y + 2, .weight = weight + 1}, slope, bend, true), 840,
        0);
    assert_true(slope[0] == -1 && slope[1] == 1 && slope[2] == 0 && slope[3] == 0);

    LossRows certain = {1, (const double[]){3, -37}, (const double[]){0}, .weight = NULL};
    assert_near(loss_rows(&softmax, certain, slope, NULL, true) / exp(-40), 1, 1e-14);
    assert_near(loss_rows(&softmax, certain, NULL, NULL, true) / exp(-40), 1, 1e-14);
}

/* One row of floats, dense or sparse, with 1e37 in one column and 0 in the others. Only the last
 * output has a weight there, and its target is 1. */
static void check_huge_cell(size_t loss_index, size_t column, bool sparse) {
    const LossFunction *kind = LOSSES[loss_index];
    enum { FEATURES = 11, MOST = 2 * FEATURES };
    const float huge = 1e37F;
    size_t outputs = kind == &cross_entropy_loss ? 2 : 1, at = (outputs - 1) * FEATURES + column;
    float x[FEATURES] = {0};
    x[sparse ? 0 : column] = huge;
    Block block = {1,
                   ELEMENT_F32,
                   x,
                   sparse ? (int64_t[]){0, 1} : NULL,
                   &(int32_t){(int32_t)column},
                   .y = &(double){1}};
    Pool pool = {0};
    Error error = {0};
    LinearShape shape = {{.kind = kind, .outputs = outputs, .scale = 1},
                         FEATURES,
                         .sparse = sparse,
                         .input = ELEMENT_F32};
    const Model *model = (const Model *)linear_model_create(shape, &pool, &error);
    assert_ok(model, &error);
    void *worker = model->ops->create_worker(model, &pool, &error);
    double params[MOST] = {0}, gradient[MOST] = {0}, matrix[MOST * MOST] = {0};
    model->ops->set_params(worker, params);

    params[at] = 50 / (double)huge;
    const double slopes[LOSS_COUNT] = {98, 2, 98.0 / 2402, exp(50), -exp(-50), -exp(-50)};
    model->ops->curvature(worker, &block, false, gradient, matrix);
    assert_near(gradient[at] / huge / slopes[loss_index], 1, 1e-12);
    if (kind->link != LINK_IDENTITY)
        assert_near(matrix[at * model->layout.size + at] / huge / huge / fabs(slopes[loss_index]),
                    1, 1e-12);

    for (int sign = -1; sign <= 1; sign += 2) {
        params[at] = sign * 1e300;
        double loss = model->ops->loss(worker, &block, gradient, true);
        bool is_certain = sign > 0 && (kind == &logistic_loss || kind == &cross_entropy_loss);
        assert_true(!isfinite(loss) || (is_certain && loss == 0 && gradient[at] == 0));
    }
    pool_release(&pool);
}

static void a_huge_cell_gives_the_right_values_or_none(void **state) {
    (void)state;
    for (size_t seed = 0; seed < 132; seed++)
        check_huge_cell(seed % LOSS_COUNT, seed % 11, seed >= 66);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loss_and_gradient_match_plain_formulas),
        cmocka_unit_test(hessian_matches_differences_of_gradients),
        cmocka_unit_test(least_squares_form_gives_gradient_and_matrix),
        cmocka_unit_test(rough_passes_agree_to_single_precision),
        cmocka_unit_test(extreme_outputs_keep_their_digits),
        cmocka_unit_test(a_huge_cell_gives_the_right_values_or_none)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
