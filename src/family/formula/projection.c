/* Finds the parameters that enter linearly, and solves the weighted normal equations for them. */
#include "family/formula/projection.h"

#include "core/sizes.h"
#include "expression/derivative.h"
#include "kernel/columns.h"
#include "model/formula/link.h"
#include "optim/linalg/dense.h"
#include "optim/linalg/vector.h"
#include "optim/step/bounds.h"

#include <math.h>

/* Of the diagonal: lifts a singular matrix clear of its rounding. */
static const double RIDGE = 1e-12;

/* A set of parameters in which `root` is jointly linear; `outputs` get its derivatives by them. */
static void choose_linear(Projection *self, Graph *graph, NodeId root, NodeId *outputs,
                          Pool *pool) {
    const Objective *objective = &self->sample->base;
    NodeId gradient[GUESS_MOST_PARAMETERS];
    derive_gradient(graph, root, objective->size, gradient);
    const ParameterSet *uses = graph_dependencies(graph, pool);
    ParameterSet needed = 0;
    for (NodeId id = 0; uses && id <= root; id++) /* derivatives do not see these */
        needed |= operation_compares(graph->nodes[id].operation) ? uses[id] : 0;
    self->linear = self->count = 0;
    for (size_t i = 0; uses && i < objective->size; i++) {
        ParameterSet own = (ParameterSet)1 << i;
        bool fixed = objective->lower && objective->lower[i] == objective->upper[i];
        if (fixed || needed & own || uses[gradient[i]] & (self->linear | own))
            continue;
        needed |= uses[gradient[i]];
        self->linear |= own;
        self->index[self->count] = i;
        outputs[self->count++] = gradient[i];
    }
    outputs[self->count] = root;
}

/* On the link's scale, the targets and weights are those that start a GLM's iterations. */
static void set_targets(Projection *self, bool linked, double centre, double spread) {
    const Sample *sample = self->sample;
    const Loss *loss = &sample->model->loss;
    for (size_t row = 0; row < sample->block.count; row++) {
        double y = sample->left[row], weight = sample->block.weight[row];
        if (linked && loss->kind->link == LINK_LOG) {
            y += 0.5 / weight;
            weight *= y;
            y = log(y);
        } else if (linked) {
            y = 4 * y - 2;
        } else if (loss_is_robust(loss) && spread > 0) { /* so that gross outliers do not decide */
            weight /= pow(1 + pow((y - centre) / spread, 2), 2);
        }
        self->target[row] = y;
        self->root[row] = sqrt(weight);
    }
}

Projection *projection_create(const Sample *sample, Formula *formula, double centre, double spread,
                              Pool *pool, Error *error) {
    Graph *graph = &formula->graph;
    size_t block_rows = sample->model->block_rows;
    NodeId outputs[GUESS_MOST_PARAMETERS + 1], z;
    Projection *self = pool_object(pool, sizeof *self, error);
    if (!self)
        return NULL;
    self->sample = sample;
    link_cancel(graph, sample->model->loss.kind->link, formula->right, &z);
    choose_linear(self, graph, formula->right, outputs, pool);
    size_t in_mean = self->count;
    choose_linear(self, graph, z, outputs, pool);
    bool linked = self->count > in_mean;
    if (!linked)
        choose_linear(self, graph, formula->right, outputs, pool);
    size_t order = self->count + 1;
    self->program = program_compile(graph, outputs, order, pool);
    self->machine = machine_create(&self->program, block_rows, pool);
    self->target = POOL_NEW(pool, double, sample->block.count);
    self->root = POOL_NEW(pool, double, sample->block.count);
    self->columns = POOL_NEW(pool, double *, order);
    for (size_t k = 0; self->columns && k < order; k++)
        self->columns[k] = POOL_NEW(pool, double, block_rows);
    self->matrix = POOL_NEW(pool, double, self->count * self->count);
    self->sums = POOL_NEW(pool, double, self->count);
    if (!pool_ok(pool, error) || !pool_ok(graph->pool, error))
        return NULL;
    set_targets(self, linked, centre, spread);
    return self;
}

static void add_normal_equations(Projection *self, size_t first, size_t rows) {
    const ColumnKernels *kernels = column_kernels();
    size_t features = self->sample->model->features, count = self->count;
    double *const *outputs = self->machine.outputs, *residual = self->columns[count];
    machine_run(&self->machine, rows, (const double *)self->sample->block.x + first * features,
                features);
    for (size_t k = 0; k < count; k++)
        kernels->multiply(rows, (ColumnOperand){self->root + first, false},
                          (ColumnOperand){outputs[k], false}, self->columns[k]);
    for (size_t row = 0; row < rows; row++)
        residual[row] = self->root[first + row] * (self->target[first + row] - outputs[count][row]);
    ColumnList columns = {(const double *const *)self->columns, count};
    kernels->add_products(rows, columns, columns, 1, self->matrix);
    kernels->add_dots(rows, residual, columns, self->sums);
}

void projection_solve(Projection *self, double *x) {
    const Objective *objective = &self->sample->base;
    size_t count = self->count, block_rows = self->sample->model->block_rows;
    double rest[GUESS_MOST_PARAMETERS];
    if (!count)
        return;
    for (size_t i = 0; i < objective->size; i++)
        rest[i] = self->linear >> i & 1 ? 0 : x[i];
    machine_set_parameters(&self->machine, rest);
    vector_zero(count * count, self->matrix);
    vector_zero(count, self->sums);
    for (size_t first = 0; first < objective->rows; first += block_rows)
        add_normal_equations(self, first, size_min(block_rows, objective->rows - first));
    for (size_t k = 0; k < count; k++)
        self->matrix[k * count + k] *= 1 + RIDGE;
    if (!dense_cholesky(count, self->matrix))
        return;
    dense_cholesky_solve(count, self->matrix, self->sums);
    for (size_t k = 0; k < count; k++)
        x[self->index[k]] = bounds_clamp(objective, self->index[k], self->sums[k]);
}
