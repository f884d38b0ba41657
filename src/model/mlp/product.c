/* Curvature times a direction, by differentiating both passes along it: Pearlmutter, "Fast exact
 * multiplication by the Hessian" (1994). Leaving out the terms that carry the loss's slope gives
 * the Gauss-Newton matrix (Schraudolph, 2002). V is the direction's part for the weights W. */
#include "model/mlp/network.h"

/* z' = V a + W a' + (the direction's bias), and a' = f'(z) z'. */
static void change_forward(const Worker *worker, const double *direction) {
    const Network *network = worker->network;
    size_t rows = worker->rows;
    for (size_t layer = 0; layer < network->depth; layer++) {
        const Layer *sizes = &network->layers[layer];
        const LayerValues *values = &worker->values[layer];
        layer_apply(worker, layer, direction, values->z_change);
        if (layer > 0)
            gemm(ELEMENT_F64, sizes->units, rows, sizes->inputs,
                 (Operand){(const double *)worker->params + sizes->weight, sizes->inputs, false},
                 (Operand){values[-1].a_change, rows, false}, values->z_change, rows, true);
        if (layer + 1 < network->depth) {
            Activations units = layer_activations(worker, layer);
            memcpy(values->a_change, values->z_change, units.count * sizeof(double));
            worker->kernels->times_slope(&units, values->a_change);
        }
    }
}

/* The Hessian's own terms: delta a'^T for the weights, and for the earlier layer's delta',
 * f'(z) V^T delta + f''(z) z' W^T delta. */
static void add_exact_terms(const Worker *worker, size_t layer, const double *direction,
                            double *product) {
    const Layer *sizes = &worker->network->layers[layer];
    const LayerValues *values = &worker->values[layer], *earlier = values - 1;
    Activations units = layer_activations(worker, layer - 1);
    size_t rows = worker->rows;
    gemm(ELEMENT_F64, sizes->units, sizes->inputs, rows, (Operand){values->delta, rows, false},
         (Operand){earlier->a_change, rows, true}, product + sizes->weight, sizes->inputs, true);

    layer_pull_back(worker, layer, direction, values->delta, earlier->spare);
    for (size_t i = 0; i < units.count; i++)
        earlier->delta_change[i] += earlier->spare[i];

    if (units.activation == ACTIVATION_RELU)
        return;
    layer_pull_back_curvature(worker, layer, values->delta, earlier->spare);
    for (size_t i = 0; i < units.count; i++)
        earlier->delta_change[i] += earlier->spare[i] * earlier->z_change[i];
}

static void change_backward(const Worker *worker, const double *direction, bool exact,
                            double *product) {
    for (size_t layer = worker->network->depth; layer-- > 0;) {
        const double *change = worker->values[layer].delta_change;
        layer_gradient(worker, layer, change, product, true, NULL);
        if (layer == 0)
            break;
        layer_pull_back(worker, layer, worker->params, change,
                        worker->values[layer - 1].delta_change);
        if (exact)
            add_exact_terms(worker, layer, direction, product);
    }
}

void network_add_product(Worker *worker, const Block *block, const double *direction, bool exact,
                         double *product) {
    const Loss *loss = &worker->network->base.loss;
    const LayerValues *last = &worker->values[worker->network->depth - 1];
    change_forward(worker, direction);
    worker->kernels->transpose_to_f64(loss->outputs, worker->rows, last->z_change, last->spare);
    loss_apply_curvature(loss, block_loss_rows(block, worker->z), worker->curvature, last->spare);
    worker->kernels->transpose_from_f64(worker->rows, loss->outputs, last->spare,
                                        last->delta_change);
    change_backward(worker, direction, exact, product);
}

double network_score(Worker *worker, const Block *block, bool exact) {
    network_outputs(worker, worker->z);
    return loss_rows(&worker->network->base.loss, block_loss_rows(block, worker->z), worker->slope,
                     worker->curvature, exact);
}

void network_product(void *worker, const Block *block, const double *direction, bool exact,
                     double *product) {
    Worker *self = worker;
    network_forward(self, block);
    network_score(self, block, exact);
    if (exact) {
        network_set_slope(self, self->slope);
        network_backward(self, NULL, false);
    }
    network_add_product(self, block, direction, exact, product);
}
