/* With the Jacobian G of z by the parameters, and the loss's slope and curvature in each row, the
 * gradient is G^T slope and the Gauss-Newton matrix G^T diag(curvature) G. The Hessian adds the
 * second derivatives of z, weighted by the slope. Where the loss's link does not cancel (link.h),
 * the mean takes z's place in all of these. */
#include "model/formula/formula.h"

#include "expression/derivative.h"
#include "expression/program.h"
#include "kernel/columns.h"
#include "kernel/vector_math.h"
#include "model/formula/link.h"

enum { BLOCK_ROWS = 256, FLOPS_PER_STEP = 8 };

typedef struct {
    Model base;
    size_t targets;
    bool linear;
    bool gives_mean; /* the programs give the mean in place of z */
    Program left, value;
    Program jacobian; /* the columns of G, then z */
    Program second;   /* z's Hessian times a direction, which follows the parameters */
} FormulaModel;

typedef struct {
    const FormulaModel *model;
    size_t size;
    Machine left, value, jacobian, second;
    double *point; /* the parameters, then a direction */
    double *slope, *curvatures, *change, *z;
    double **weighted; /* the columns of diag(curvatures) G */
    long double *extended_left, *extended_right;
} Worker;

static void *create_worker(const Model *base, Pool *pool, Error *error) {
    const FormulaModel *model = (const FormulaModel *)base;
    size_t size = base->layout.size;
    Worker worker = {.model = model,
                     .size = size,
                     .left = machine_create(&model->left, BLOCK_ROWS, pool),
                     .value = machine_create(&model->value, BLOCK_ROWS, pool),
                     .jacobian = machine_create(&model->jacobian, BLOCK_ROWS, pool),
                     .second = machine_create(&model->second, BLOCK_ROWS, pool),
                     .point = POOL_NEW(pool, double, 2 * size),
                     .slope = POOL_SCRATCH(pool, double, BLOCK_ROWS),
                     .curvatures = POOL_SCRATCH(pool, double, BLOCK_ROWS),
                     .change = POOL_SCRATCH(pool, double, BLOCK_ROWS),
                     .z = POOL_SCRATCH(pool, double, BLOCK_ROWS),
                     .weighted = POOL_NEW(pool, double *, size),
                     .extended_left = POOL_NEW(pool, long double, model->left.count),
                     .extended_right = POOL_NEW(pool, long double, model->jacobian.count)};
    for (size_t i = 0; worker.weighted && i < size; i++)
        worker.weighted[i] = POOL_SCRATCH(pool, double, BLOCK_ROWS);
    Worker *copy = pool_copy(pool, &worker, 1, sizeof worker);
    if (!pool_ok(pool, error))
        return NULL;
    machine_set_parameters(&copy->left, NULL);
    return copy;
}

static void set_params(void *self, const void *params) {
    Worker *worker = self;
    memcpy(worker->point, params, worker->size * sizeof(double));
    machine_set_parameters(&worker->value, params);
    machine_set_parameters(&worker->jacobian, params);
}

static const double *left_side(const Worker *worker, const Block *block) {
    machine_run(&worker->left, block->count, block->y, worker->model->targets);
    return worker->left.outputs[0];
}

static const double *right_side(const Worker *worker, const Block *block) {
    machine_run(&worker->value, block->count, block->x, worker->model->base.features);
    return worker->value.outputs[0];
}

static void predict(void *self, const Block *block, double *z) {
    const Worker *worker = self;
    LossRows rows = {.count = block->count, .z = right_side(worker, block)};
    if (worker->model->gives_mean) {
        rows.y = block->y ? left_side(worker, block) : NULL;
        link_apply(worker->model->base.loss.kind->link, rows, z);
    } else {
        memcpy(z, rows.z, rows.count * sizeof *z);
    }
}

static double compare_sides(const Worker *worker, const Block *block, const double *right,
                            double *slope, double *curvatures, bool exact) {
    const Loss *loss = &worker->model->base.loss;
    LossRows rows = {block->count, right, left_side(worker, block), .weight = block->weight};
    return worker->model->gives_mean
               ? link_loss_rows(loss, rows, worker->z, slope, curvatures, exact)
               : loss_rows(loss, rows, slope, curvatures, exact);
}

static void targets(void *worker, const Block *block, double *y) {
    memcpy(y, left_side(worker, block), block->count * sizeof *y);
}

/* A row of weight 0 counts for nothing, even where its derivatives are not finite. */
static void run_weighted(const Worker *worker, const Machine *machine, const Block *block) {
    machine_run(machine, block->count, block->x, worker->model->base.features);
    for (size_t row = 0; block->weight && row < block->count; row++)
        for (size_t i = 0; block->weight[row] == 0 && i < worker->size; i++)
            machine->outputs[i][row] = 0;
}

/* Fills G, the slope and, unless NULL, the curvatures. Gives the loss. */
static double differentiate(Worker *worker, const Block *block, double *curvatures, bool exact) {
    run_weighted(worker, &worker->jacobian, block);
    return compare_sides(worker, block, worker->jacobian.outputs[worker->size], worker->slope,
                         curvatures, exact);
}

static ColumnList column_list(const Worker *worker, double **columns) {
    return (ColumnList){(const double *const *)columns, worker->size};
}

/* sums += outputs^T factors */
static void add_transposed(const Worker *worker, const Machine *machine, size_t rows,
                           const double *factors, double *sums) {
    column_kernels()->add_dots(rows, factors, column_list(worker, machine->outputs), sums);
}

static void multiply(size_t rows, const double *a, const double *b, double *out) {
    column_kernels()->multiply(rows, (ColumnOperand){a, false}, (ColumnOperand){b, false}, out);
}

static double loss(void *self, const Block *block, void *gradient, bool overwrite) {
    Worker *worker = self;
    if (!gradient)
        return compare_sides(worker, block, right_side(worker, block), NULL, NULL, false);
    if (overwrite)
        memset(gradient, 0, worker->size * sizeof(double));
    double sum = differentiate(worker, block, NULL, false);
    add_transposed(worker, &worker->jacobian, block->count, worker->slope, gradient);
    return sum;
}

/* The Hessian's own part, times the direction in `point`. */
static void add_second_order(Worker *worker, const Block *block, double *sums) {
    machine_set_parameters(&worker->second, worker->point);
    run_weighted(worker, &worker->second, block);
    add_transposed(worker, &worker->second, block->count, worker->slope, sums);
}

static void product(void *self, const Block *block, const double *direction, bool exact,
                    double *sums) {
    Worker *worker = self;
    size_t rows = block->count;
    differentiate(worker, block, worker->curvatures, exact);
    memset(worker->change, 0, rows * sizeof(double));
    for (size_t i = 0; i < worker->size; i++)
        for (size_t row = 0; row < rows; row++)
            worker->change[row] += direction[i] * worker->jacobian.outputs[i][row];
    multiply(rows, worker->curvatures, worker->change, worker->weighted[0]);
    add_transposed(worker, &worker->jacobian, rows, worker->weighted[0], sums);
    if (exact && !worker->model->linear) {
        memcpy(worker->point + worker->size, direction, worker->size * sizeof *direction);
        add_second_order(worker, block, sums);
    }
}

static double curvature(void *self, const Block *block, bool exact, double *gradient,
                        double *matrix) {
    Worker *worker = self;
    size_t rows = block->count, size = worker->size;
    double sum = differentiate(worker, block, worker->curvatures, exact);
    add_transposed(worker, &worker->jacobian, rows, worker->slope, gradient);
    bool alike = rows > 0 && !block->weight && loss_has(&worker->model->base.loss, LOSS_QUADRATIC);
    for (size_t i = 0; !alike && i < size; i++)
        multiply(rows, worker->curvatures, worker->jacobian.outputs[i], worker->weighted[i]);
    column_kernels()->add_products(
        rows, column_list(worker, alike ? worker->jacobian.outputs : worker->weighted),
        column_list(worker, worker->jacobian.outputs), alike ? worker->curvatures[0] : 1, matrix);
    for (size_t i = 0; exact && !worker->model->linear && i < size; i++) {
        for (size_t j = 0; j < size; j++)
            worker->point[size + j] = i == j;
        add_second_order(worker, block, matrix + i * size);
    }
    return sum;
}

static double linearize(void *self, const Block *block, double *columns) {
    Worker *worker = self;
    size_t rows = block->count;
    double sum = differentiate(worker, block, worker->curvatures, false),
           *root = worker->curvatures;
    vector_math()->sqrt(rows, worker->curvatures, root);
    for (size_t i = 0; i < worker->size; i++, columns += rows)
        multiply(rows, root, worker->jacobian.outputs[i], columns);
    for (size_t row = 0; row < rows; row++)
        columns[row] = root[row] == 0 ? 0 : worker->slope[row] / root[row];
    return sum;
}

static void jacobian(void *self, const Block *block, double *rows) {
    const Worker *worker = self;
    const FormulaModel *model = worker->model;
    double *const *outputs = worker->jacobian.outputs;
    machine_run(&worker->jacobian, block->count, block->x, model->base.features);
    for (size_t row = 0; row < block->count; row++) {
        double mean = outputs[worker->size][row]; /* and its derivative by z: */
        double slope = !model->gives_mean                          ? 1
                       : model->base.loss.kind->link == LINK_LOGIT ? mean * (1 - mean)
                                                                   : mean;
        for (size_t i = 0; i < worker->size; i++)
            *rows++ = outputs[i][row] / slope;
    }
}

void formula_add_extended(void *self, const Block *block, long double *sums) {
    const Worker *worker = self;
    const FormulaModel *model = worker->model;
    const NodeId *outputs = model->jacobian.outputs;
    long double *left = worker->extended_left, *right = worker->extended_right;
    program_start_extended(&model->left, NULL, left);
    program_start_extended(&model->jacobian, worker->point, right);
    for (size_t row = 0; row < block->count; row++) {
        double weight = block->weight ? block->weight[row] : 1;
        if (weight == 0)
            continue;
        program_run_extended(&model->left, block->y, row * model->targets, left);
        program_run_extended(&model->jacobian, block->x, row * model->base.features, right);
        long double residual = right[outputs[worker->size]] - left[model->left.outputs[0]];
        for (size_t i = 0; i < worker->size; i++)
            sums[i] += 2 * weight * residual * right[outputs[i]];
        sums[worker->size + FORMULA_SUM_LOSS] += weight * residual * residual;
        sums[worker->size + FORMULA_SUM_WEIGHT] += weight;
    }
}

const Program *formula_model_jacobian(const Model *model) {
    return &((const FormulaModel *)model)->jacobian;
}

bool formula_model_is_linear(const Model *model) {
    return ((const FormulaModel *)model)->linear;
}

bool formula_model_derives_target(const Model *model) {
    const Program *left = &((const FormulaModel *)model)->left;
    return left->steps[left->outputs[0]].operation != OP_COLUMN;
}

bool formula_model_gives_mean(const Model *model) {
    return ((const FormulaModel *)model)->gives_mean;
}

Model *formula_model_create(Formula *formula, Loss loss_function, Pool *pool, Error *error) {
    static const ModelOps ops = {.create_worker = create_worker,
                                 .set_params = set_params,
                                 .predict = predict,
                                 .loss = loss,
                                 .product = product,
                                 .curvature = curvature,
                                 .linearize = linearize,
                                 .jacobian = jacobian,
                                 .targets = targets};
    size_t size = formula->layout.size;
    Graph *graph = &formula->graph;
    FormulaModel *model = POOL_NEW(pool, FormulaModel, 1);
    NodeId *outputs = POOL_NEW(pool, NodeId, size + 1);
    if (!pool_ok(pool, error))
        return NULL;
    NodeId output;
    bool gives_mean = !link_cancel(graph, loss_function.kind->link, formula->right, &output);
    derive_gradient(graph, output, size, outputs);
    outputs[size] = output;
    *model = (FormulaModel){.targets = formula->targets.count,
                            .linear = gradient_is_constant(graph, outputs, size),
                            .gives_mean = gives_mean,
                            .left = program_compile(graph, &formula->left, 1, pool),
                            .value = program_compile(graph, &output, 1, pool),
                            .jacobian = program_compile(graph, outputs, size + 1, pool)};
    derive_gradient(graph, derive_slope(graph, outputs, size, OP_PARAMETER, size), size, outputs);
    model->second = program_compile(graph, outputs, size, pool);
    size_t row_steps = model->jacobian.count - model->jacobian.uniform_count + size;
    model->base = (Model){.ops = &ops,
                          .layout = formula->layout,
                          .loss = loss_function,
                          .features = formula->features.count,
                          .precision = ELEMENT_F64,
                          .input = ELEMENT_F64,
                          .block_rows = BLOCK_ROWS,
                          .exact_curvature = true,
                          .flops_per_row = FLOPS_PER_STEP * (double)row_steps};
    model->base.loss.outputs = 1;
    return pool_ok(pool, error) ? &model->base : NULL;
}
