/* With the formula f, its integral N and the score s = d log f / d parameters, an event's loss is
 * log N - log f, and its gradient E[s] - s, where E is the mean under the density. The quadrature
 * that gives N gives E too, so the derivatives are as exact as the value.
 *
 * The stand-in for Gauss-Newton's matrix is the sum of the outer products of the events' gradients
 * (Berndt, Hall, Hall and Hausman, 1974), which is never indefinite. */
#include "model/formula/density.h"

#include "core/sizes.h"
#include "expression/derivative.h"
#include "expression/factor.h"
#include "kernel/columns.h"
#include "kernel/vector_math.h"
#include "model/formula/link.h"
#include "model/formula/quadrature.h"

#include <math.h>

enum { MOST_CENTRES = 32, FLOPS_PER_STEP = 8 };
/* A score whose deviation is below this share of its mean is constant but for rounding: that of a
 * factor of the whole formula, which has no effect. */
static const double CONSTANT_SCORE = 1e-12;
static const double SPIKE_WIDTH = 1e-8; /* of the range; the quadrature refuses 2e-10 */
/* A central difference over this share of a parameter has five digits of the quadrature's twelve.
 */
static const double JUMP_STEP = 1e-7, JUMP_MISMATCH = 1e-3;

typedef struct {
    size_t i, j;
} Pair;

/* The programs differentiate g, which is log f where that has a form of its own (link.h), as it
 * then cannot underflow, and otherwise f, whose second derivatives are fewer. */
typedef struct {
    Model base;
    double low, high;
    bool logarithmic; /* g is log f */
    Program value;    /* g */
    Program first;    /* the scores, then g */
    Program second;   /* the same, then d log f / dg, then g's second derivatives by `pairs` */
    Program centres;
    Pair *pairs; /* those whose derivative is not 0 by its form */
    size_t pair_count;
} Density;

typedef struct {
    const Density *model;
    size_t size;
    Machine value, first, second, centres;
    double places[MOST_CENTRES]; /* of the centres */
    Integrand integrand;
    Quadrature quadrature;
    double *point;
    bool has_mean, has_hessian;                    /* at `point` */
    double *mean;                                  /* E[s] */
    bool *idle;                                    /* by parameter: its score is constant */
    double *hessian;                               /* of log N */
    double *sums;                                  /* scratch */
    double *ones, *factors, **centred, **weighted; /* columns */
} Worker;

static double **create_columns(size_t count, Pool *pool) {
    double **columns = POOL_NEW(pool, double *, count);
    for (size_t i = 0; columns && i < count; i++)
        columns[i] = POOL_NEW(pool, double, MACHINE_BLOCK_ROWS);
    return columns;
}

static void *create_worker(const Model *base, Pool *pool, Error *error) {
    const Density *model = (const Density *)base;
    size_t size = base->layout.size;
    Worker worker = {.model = model,
                     .size = size,
                     .value = machine_create(&model->value, MACHINE_BLOCK_ROWS, pool),
                     .first = machine_create(&model->first, MACHINE_BLOCK_ROWS, pool),
                     .second = machine_create(&model->second, MACHINE_BLOCK_ROWS, pool),
                     .centres = machine_create(&model->centres, 1, pool),
                     .quadrature = quadrature_create(model->centres.output_count, pool),
                     .point = POOL_NEW(pool, double, size),
                     .mean = POOL_NEW(pool, double, size),
                     .idle = POOL_NEW(pool, bool, size),
                     .hessian = POOL_NEW(pool, double, size *size),
                     .sums = POOL_NEW(pool, double, size + model->pair_count),
                     .ones = POOL_NEW(pool, double, MACHINE_BLOCK_ROWS),
                     .factors = POOL_NEW(pool, double, MACHINE_BLOCK_ROWS),
                     .centred = create_columns(size, pool),
                     .weighted = create_columns(size, pool)};
    for (size_t row = 0; worker.ones && row < MACHINE_BLOCK_ROWS; row++)
        worker.ones[row] = 1;
    Worker *copy = pool_copy(pool, &worker, 1, sizeof worker);
    return pool_ok(pool, error) ? copy : NULL;
}

static void log_formula(void *self, size_t count, const double *points, double *values) {
    const Worker *worker = self;
    machine_run(&worker->value, count, points, 1);
    if (worker->model->logarithmic)
        memcpy(values, worker->value.outputs[0], count * sizeof *values);
    else
        vector_math()->log(count, worker->value.outputs[0], values);
}

static void set_params(void *self, const void *params) {
    Worker *worker = self;
    const Density *model = worker->model;
    if (worker->quadrature.count &&
        memcmp(worker->point, params, worker->size * sizeof(double)) == 0)
        return;
    memcpy(worker->point, params, worker->size * sizeof(double));
    machine_set_parameters(&worker->value, params);
    machine_set_parameters(&worker->first, params);
    machine_set_parameters(&worker->second, params);
    machine_set_parameters(&worker->centres, params);
    machine_run(&worker->centres, 1, NULL, 0);
    for (size_t k = 0; k < model->centres.output_count; k++)
        worker->places[k] = *worker->centres.outputs[k];
    worker->integrand = (Integrand){
        model->low, model->high, worker->places, model->centres.output_count, log_formula, worker};
    quadrature_adapt(&worker->quadrature, &worker->integrand);
    worker->has_mean = worker->has_hessian = false;
}

/* A row of weight 0 counts for nothing, even where the formula is 0 or not finite. */
static void run(const Machine *machine, const Block *block) {
    machine_run(machine, block->count, block->x, 1);
    for (size_t row = 0; block->weight && row < block->count; row++)
        for (size_t i = 0; block->weight[row] == 0 && i < machine->program->output_count; i++)
            machine->outputs[i][row] = 0;
}

static const double *weights_of(const Worker *worker, const Block *block) {
    return block->weight ? block->weight : worker->ones;
}

static ColumnList column_list(double *const *columns, size_t count) {
    return (ColumnList){(const double *const *)columns, count};
}

static ColumnOperand by_row(const double *column) {
    return (ColumnOperand){column, false};
}

/* Each event's gradient, E[s] - s, from the scores that a machine holds. */
static void centre_scores(Worker *worker, const Machine *machine, size_t rows) {
    for (size_t i = 0; i < worker->size; i++)
        if (worker->idle[i])
            memset(worker->centred[i], 0, rows * sizeof(double));
        else
            column_kernels()->subtract(rows, (ColumnOperand){worker->mean + i, true},
                                       by_row(machine->outputs[i]), worker->centred[i]);
}

/* matrix += the weighted sum of the outer products of the columns. */
static void add_outer_products(Worker *worker, const Block *block, double *const *columns,
                               double *matrix) {
    for (size_t i = 0; block->weight && i < worker->size; i++)
        column_kernels()->multiply(block->count, by_row(block->weight), by_row(columns[i]),
                                   worker->weighted[i]);
    column_kernels()->add_products(
        block->count, column_list(block->weight ? worker->weighted : columns, worker->size),
        column_list(columns, worker->size), 1, matrix);
}

/* matrix += sign * the weighted sum of (d log f / dg) * (the Hessian of g), from `second`. */
static void add_second_derivatives(Worker *worker, const Block *block, double sign,
                                   double *matrix) {
    const Density *model = worker->model;
    double *const *outputs = worker->second.outputs + worker->size + 1;
    column_kernels()->multiply(block->count, by_row(weights_of(worker, block)), by_row(outputs[0]),
                               worker->factors);
    memset(worker->sums, 0, model->pair_count * sizeof(double));
    column_kernels()->add_dots(block->count, worker->factors,
                               column_list(outputs + 1, model->pair_count), worker->sums);
    for (size_t k = 0; k < model->pair_count; k++)
        matrix[model->pairs[k].i * worker->size + model->pairs[k].j] += sign * worker->sums[k];
}

static Block nodes_from(const Worker *worker, size_t first) {
    const Quadrature *rule = &worker->quadrature;
    return (Block){.count = size_min(MACHINE_BLOCK_ROWS, rule->count - first),
                   .x = rule->points + first,
                   .weight = rule->shares + first};
}

static void note_varying_scores(Worker *worker, const Block *nodes, double *first_scores) {
    for (size_t i = 0; i < worker->size; i++)
        for (size_t row = 0; row < nodes->count && worker->idle[i]; row++) {
            double score = worker->first.outputs[i][row];
            if (nodes->weight[row] == 0)
                continue;
            first_scores[i] = isnan(first_scores[i]) ? score : first_scores[i];
            worker->idle[i] = fabs(score - first_scores[i]) <= CONSTANT_SCORE * fabs(score);
        }
}

static void need_mean(Worker *worker) {
    if (worker->has_mean)
        return;
    for (size_t i = 0; i < worker->size; i++) {
        worker->mean[i] = 0;
        worker->idle[i] = true;
        worker->sums[i] = NAN;
    }
    for (size_t first = 0; first < worker->quadrature.count; first += MACHINE_BLOCK_ROWS) {
        Block nodes = nodes_from(worker, first);
        run(&worker->first, &nodes);
        column_kernels()->add_dots(nodes.count, nodes.weight,
                                   column_list(worker->first.outputs, worker->size), worker->mean);
        note_varying_scores(worker, &nodes, worker->sums);
    }
    worker->has_mean = true;
}

/* The Hessian of log N is E[f''/f] - E[s] E[s]^T, which is also E[(log f)''] + Cov(s). */
static void need_hessian(Worker *worker) {
    size_t size = worker->size;
    bool logarithmic = worker->model->logarithmic;
    if (worker->has_hessian)
        return;
    for (size_t i = 0; i < size * size; i++)
        worker->hessian[i] = logarithmic ? 0 : -worker->mean[i / size] * worker->mean[i % size];
    for (size_t first = 0; first < worker->quadrature.count; first += MACHINE_BLOCK_ROWS) {
        Block nodes = nodes_from(worker, first);
        run(&worker->second, &nodes);
        add_second_derivatives(worker, &nodes, 1, worker->hessian);
        if (logarithmic) {
            centre_scores(worker, &worker->second, nodes.count);
            add_outer_products(worker, &nodes, worker->centred, worker->hessian);
        }
    }
    worker->has_hessian = true;
}

static double weight_of(const Block *block) {
    return block->weight ? loss_sum(block->count, block->weight) : (double)block->count;
}

/* The weighted sum of log f. */
static double sum_logs(const Worker *worker, const Block *block, double *g) {
    const double *weights = weights_of(worker, block);
    bool logarithmic = worker->model->logarithmic;
    double sum = logarithmic || block->weight ? NAN : vector_math()->sum_logs(block->count, g);
    if (!isnan(sum))
        return sum;
    if (!logarithmic) {
        for (size_t row = 0; row < block->count; row++)
            worker->factors[row] = weights[row] == 0 ? 1 : g[row];
        g = worker->factors;
        vector_math()->log(block->count, g, g);
    }
    sum = 0;
    column_kernels()->add_dots(block->count, weights, column_list(&g, 1), &sum);
    return sum;
}

/* Runs a machine on the events and gives their loss. Unless NULL, it adds to the gradient. */
static double add_events(Worker *worker, const Machine *machine, const Block *block,
                         double *gradient) {
    if (gradient)
        need_mean(worker);
    run(machine, block);
    double log_sum = sum_logs(worker, block, machine->outputs[gradient ? worker->size : 0]);
    if (gradient) {
        centre_scores(worker, machine, block->count);
        column_kernels()->add_dots(block->count, weights_of(worker, block),
                                   column_list(worker->centred, worker->size), gradient);
    }
    return weight_of(block) * worker->quadrature.log_integral - log_sum;
}

static double loss(void *self, const Block *block, void *gradient, bool overwrite) {
    Worker *worker = self;
    if (!gradient && isnan(worker->quadrature.log_integral)) /* whatever the events */
        return NAN;
    if (gradient && overwrite)
        memset(gradient, 0, worker->size * sizeof(double));
    return add_events(worker, gradient ? &worker->first : &worker->value, block, gradient);
}

static double curvature(void *self, const Block *block, bool exact, double *gradient,
                        double *matrix) {
    Worker *worker = self;
    if (!exact) {
        double sum = add_events(worker, &worker->first, block, gradient);
        add_outer_products(worker, block, worker->centred, matrix);
        return sum;
    }
    need_mean(worker);
    need_hessian(worker);
    double sum = add_events(worker, &worker->second, block, gradient), weight = weight_of(block);
    for (size_t i = 0; i < worker->size * worker->size; i++)
        matrix[i] += weight * worker->hessian[i];
    add_second_derivatives(worker, block, -1, matrix);
    if (!worker->model->logarithmic)
        add_outer_products(worker, block, worker->second.outputs, matrix);
    return sum;
}

static double linearize(void *self, const Block *block, double *columns) {
    Worker *worker = self;
    size_t rows = block->count;
    double sum = add_events(worker, &worker->first, block, worker->sums);
    double *root = columns + worker->size * rows;
    for (size_t row = 0; row < rows; row++)
        root[row] = sqrt(weights_of(worker, block)[row]);
    for (size_t i = 0; i < worker->size; i++)
        column_kernels()->multiply(rows, by_row(root), by_row(worker->centred[i]),
                                   columns + i * rows);
    return sum;
}

static void predict(void *self, const Block *block, double *z) {
    const Worker *worker = self;
    const double *x = block->x;
    log_formula(self, block->count, x, z);
    for (size_t row = 0; row < block->count; row++)
        z[row] = x[row] < worker->model->low || x[row] > worker->model->high
                     ? -INFINITY
                     : z[row] - worker->quadrature.log_integral;
}

static void jacobian(void *self, const Block *block, double *rows) {
    Worker *worker = self;
    need_mean(worker);
    machine_run(&worker->first, block->count, block->x, 1);
    centre_scores(worker, &worker->first, block->count);
    for (size_t row = 0; row < block->count; row++)
        for (size_t i = 0; i < worker->size; i++)
            *rows++ = -worker->centred[i][row];
}

bool density_has_spike(void *self, const double *x) {
    const Integrand *integrand = &((Worker *)self)->integrand;
    set_params(self, x);
    return integrand_has_spike(integrand, SPIKE_WIDTH * (integrand->high - integrand->low));
}

bool density_moves_jump(void *self, const double *x, size_t parameter) {
    Worker *worker = self;
    double moved[DENSITY_MOST_PARAMETERS], unit = x[parameter] != 0 ? fabs(x[parameter]) : 1,
                                           rise = 0;
    memcpy(moved, x, worker->size * sizeof *x);
    for (int side = -1; side <= 1; side += 2) {
        moved[parameter] = x[parameter] + side * JUMP_STEP * unit;
        set_params(worker, moved);
        rise += side * worker->quadrature.log_integral;
    }
    set_params(worker, x);
    need_mean(worker);
    double slope = unit * worker->mean[parameter];
    return fabs(rise / (2 * JUMP_STEP) - slope) > JUMP_MISMATCH * (1 + fabs(slope));
}

/* The c of each x - c, x + c or comparison of x with c, where c is the same in all rows. */
static Program compile_centres(Graph *graph, NodeId root, Pool *pool) {
    NodeId centres[MOST_CENTRES], x = graph_input(graph, OP_COLUMN, 0);
    size_t count = 0;
    for (NodeId id = 0; id <= root && count < MOST_CENTRES; id++) {
        Node node = graph->nodes[id];
        NodeId other = node.a == x ? node.b : node.a;
        if ((node.operation == OP_ADD || node.operation == OP_SUBTRACT ||
             operation_compares(node.operation)) &&
            (node.a == x || node.b == x) && !(graph->nodes[other].varies & VARIES_BY_ROW))
            centres[count++] = graph_scale(graph, node.operation == OP_ADD ? -1 : 1, other);
    }
    return program_compile(graph, centres, count, pool);
}

/* `outputs` has room for those of `second`, and `gradient` for two gradients. */
static void compile(Density *model, Formula *formula, NodeId *outputs, NodeId *gradient,
                    Pool *pool) {
    size_t size = formula->layout.size;
    Graph *graph = &formula->graph;
    NodeId log_f, g = formula->right, slope = NODE_ONE, *row = gradient + size;
    model->centres = compile_centres(graph, g, pool);
    model->logarithmic = link_cancel(graph, LINK_LOG, g, &log_f);
    if (model->logarithmic)
        g = log_f;
    else
        slope = graph_binary(graph, OP_DIVIDE, NODE_ONE, g);
    derive_gradient(graph, g, size, gradient);
    outputs[size] = g;
    outputs[size + 1] = slope;
    for (size_t i = 0; i < size; i++) {
        outputs[i] = graph_binary(graph, OP_MULTIPLY, gradient[i], slope);
        derive_gradient(graph, gradient[i], size, row);
        for (size_t j = i; j < size; j++)
            if (row[j] != NODE_ZERO) {
                outputs[size + 2 + model->pair_count] = row[j];
                model->pairs[model->pair_count++] = (Pair){i, j};
            }
    }
    Program value = program_compile(graph, &g, 1, pool);
    Program first = program_compile(graph, outputs, size + 1, pool);
    Program second = program_compile(graph, outputs, size + 2 + model->pair_count, pool);
    model->value = program_factor(&value, 0, pool);
    model->first = program_factor(&first, 0, pool);
    model->second = program_factor(&second, 0, pool);
}

/* z is already the log-likelihood. */
static void find_terms(LossTerms *terms) {
    for (size_t i = 0; i < terms->count; i++) {
        terms->value[i] = -terms->z[i];
        terms->slope[i] = -1;
        terms->curvature[i] = terms->exact ? 0 : 1;
    }
}

const LossFunction density_loss = {.name = "density",
                                   .title = "density",
                                   .link = LINK_LOG,
                                   .traits = LOSS_LIKELIHOOD,
                                   .terms = find_terms};

Model *density_model_create(Formula *formula, double low, double high, Pool *pool, Error *error) {
    static const ModelOps ops = {.create_worker = create_worker,
                                 .set_params = set_params,
                                 .predict = predict,
                                 .loss = loss,
                                 .curvature = curvature,
                                 .linearize = linearize,
                                 .jacobian = jacobian};
    size_t size = formula->layout.size, pairs = size * (size + 1) / 2;
    if (size > DENSITY_MOST_PARAMETERS) {
        error_set(error, SCREE_USAGE, "--density has %zu parameters, and the limit is %d", size,
                  DENSITY_MOST_PARAMETERS);
        return NULL;
    }
    Density start = {.low = low, .high = high, .pairs = POOL_NEW(pool, Pair, pairs)};
    Density *model = pool_copy(pool, &start, 1, sizeof start);
    NodeId *outputs = POOL_NEW(pool, NodeId, size + 2 + pairs),
           *gradient = POOL_NEW(pool, NodeId, 2 * size);
    if (!pool_ok(pool, error))
        return NULL;
    compile(model, formula, outputs, gradient, pool);
    model->base =
        (Model){.ops = &ops,
                .layout = formula->layout,
                .loss = {.kind = &density_loss, .outputs = 1},
                .features = 1,
                .precision = ELEMENT_F64,
                .input = ELEMENT_F64,
                .block_rows = MACHINE_BLOCK_ROWS,
                .exact_curvature = true,
                .flops_per_row = FLOPS_PER_STEP *
                                 (double)(model->first.count - model->first.uniform_count + size)};
    return pool_ok(pool, error) ? &model->base : NULL;
}
