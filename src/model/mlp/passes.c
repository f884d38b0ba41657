/* The forward pass and back-propagation. */
#include "model/mlp/network.h"

static Operand weights(const Worker *worker, const Layer *layer, const void *params) {
    return (Operand){element_at(params, worker->network->base.precision, layer->weight),
                     layer->inputs, false};
}

/* Gives whether the gate was applied. */
static bool multiply(const Worker *worker, Product *product) {
    product->real = worker->network->base.precision;
    product->bf16 = worker->rounds;
    product->c_stride = product->n;
    gemm_product_on(worker->threads, product);
    return product->gate;
}

/* Inputs by rows. */
static Operand layer_input(const Worker *worker, size_t layer) {
    return layer == 0 ? (Operand){worker->x, worker->network->base.features, true}
                      : (Operand){worker->values[layer - 1].a, worker->rows, false};
}

static RowList live_inputs(const Worker *worker, size_t layer) {
    return layer == 0 ? (RowList){0} : worker->values[layer - 1].live;
}

Activations layer_activations(const Worker *worker, size_t layer) {
    const Network *network = worker->network;
    return (Activations){network->shape.activation, network->layers[layer].units * worker->rows,
                         worker->values[layer].z, worker->values[layer].a};
}

static bool apply(const Worker *worker, size_t layer, const void *params, void *z,
                  const void *gate) {
    if (layer == 0 && worker->sparse) {
        sparse_apply(worker, params, z);
        return false;
    }
    const Network *network = worker->network;
    const Layer *sizes = &network->layers[layer];
    const void *bias = element_at(params, network->base.precision, sizes->bias);
    return multiply(worker, &(Product){.m = sizes->units,
                                       .n = worker->rows,
                                       .k = sizes->inputs,
                                       .a = weights(worker, sizes, params),
                                       .b = layer_input(worker, layer),
                                       .c = z,
                                       .row_bias = network->shape.bias ? bias : NULL,
                                       .live_b = live_inputs(worker, layer),
                                       .gate = gate});
}

void layer_apply(const Worker *worker, size_t layer, const void *params, void *z) {
    apply(worker, layer, params, z, NULL);
}

static bool pull_back(const Worker *worker, size_t layer, const void *params, const void *delta,
                      void *earlier, const void *gate) {
    const Layer *sizes = &worker->network->layers[layer];
    return multiply(worker, &(Product){.m = sizes->inputs,
                                       .n = worker->rows,
                                       .k = sizes->units,
                                       .a = operand_transposed(weights(worker, sizes, params)),
                                       .b = {delta, worker->rows, false},
                                       .c = earlier,
                                       .live_c = live_inputs(worker, layer),
                                       .live_b = worker->values[layer].live,
                                       .gate = gate});
}

/* ReLU and its slope only pass a value or stop it, which a product can do as it stores it. */
static const void *gate_of(const Activations *units) {
    return units->activation == ACTIVATION_RELU ? units->a : NULL;
}

void layer_pull_back(const Worker *worker, size_t layer, const void *params, const void *delta,
                     void *earlier) {
    Activations units = layer_activations(worker, layer - 1);
    if (!pull_back(worker, layer, params, delta, earlier, gate_of(&units)))
        worker->kernels->times_slope(&units, earlier);
}

void layer_pull_back_curvature(const Worker *worker, size_t layer, const void *delta,
                               void *earlier) {
    Activations units = layer_activations(worker, layer - 1);
    pull_back(worker, layer, worker->params, delta, earlier, NULL);
    worker->kernels->times_curvature(&units, earlier);
}

enum { BAND_UNITS = 192 }; /* enough to repay copying the layer's inputs again */

/* Those of the live units that lie in a band, counted from its first. */
static RowList live_in_band(RowList live, size_t first, size_t count, uint32_t *room) {
    RowList band = {live.index ? room : NULL, 0};
    for (size_t i = 0; live.index && i < live.count; i++)
        if (live.index[i] >= first && live.index[i] < first + count)
            room[band.count++] = live.index[i] - (uint32_t)first;
    return band;
}

/* A listener hears of each band of units, from the last on, so that it can travel at once. */
static void weight_gradient(const Worker *worker, size_t layer, const void *delta, void *gradient,
                            bool accumulate, const Listener *listener) {
    const Layer *sizes = &worker->network->layers[layer];
    Element real = worker->network->base.precision;
    RowList live = worker->values[layer].live;
    uint32_t room[BAND_UNITS];
    for (size_t end = sizes->units, first = 0; end > 0; end = first) {
        first = listener ? (end - 1) / BAND_UNITS * BAND_UNITS : 0;
        size_t at = sizes->weight + first * sizes->inputs;
        multiply(
            worker,
            &(Product){.m = end - first,
                       .n = sizes->inputs,
                       .k = worker->rows,
                       .a = {element_at(delta, real, first * worker->rows), worker->rows, false},
                       .b = operand_transposed(layer_input(worker, layer)),
                       .c = element_at(gradient, real, at),
                       .accumulate = accumulate,
                       .live_c = listener ? live_in_band(live, first, end - first, room) : live});
        listener_tell(listener, at);
    }
}

void layer_gradient(const Worker *worker, size_t layer, const void *delta, void *gradient,
                    bool accumulate, const Listener *listener) {
    const Layer *sizes = &worker->network->layers[layer];
    Element real = worker->network->base.precision;
    Operand deltas = {delta, worker->rows, false}, ones = {worker->ones, worker->rows, true};
    if (worker->network->shape.bias)
        gemm(real, sizes->units, 1, worker->rows, deltas, ones,
             element_at(gradient, real, sizes->bias), 1, accumulate);
    if (layer == 0 && worker->sparse)
        sparse_gradient(worker, delta, gradient, accumulate);
    else
        weight_gradient(worker, layer, delta, gradient, accumulate, listener);
}

static void find_live_units(const Worker *worker, size_t layer) {
    enum { LEAST_ROWS = 16, UNITS_PER_IDLE = 32 }; /* for a list to repay its cost */
    LayerValues *values = &worker->values[layer];
    size_t units = worker->network->layers[layer].units, live = units;
    if (values->live_index && worker->rows >= LEAST_ROWS)
        live = worker->kernels->find_live(units, worker->rows, values->a, values->live_index);
    values->live =
        (RowList){(units - live) * UNITS_PER_IDLE >= units ? values->live_index : NULL, live};
}

void network_forward(Worker *worker, const Block *block) {
    size_t last = worker->network->depth - 1;
    worker->rows = block->count;
    worker->x = block->x;
    worker->listener = block->listener;
    worker->threads = block->threads;
    worker->sparse = NULL;
    if (block->row_start)
        sparse_take_block(worker, block);
    for (size_t layer = 0; layer < last; layer++) {
        Activations units = layer_activations(worker, layer);
        if (!apply(worker, layer, worker->params, worker->values[layer].z, gate_of(&units)))
            worker->kernels->activate(&units);
        find_live_units(worker, layer);
    }
    layer_apply(worker, last, worker->params, worker->values[last].z);
}

void network_outputs(const Worker *worker, double *z) {
    const Network *network = worker->network;
    worker->kernels->transpose_to_f64(network->base.loss.outputs, worker->rows,
                                      worker->values[network->depth - 1].z, z);
}

void network_set_slope(const Worker *worker, const double *slope) {
    const Network *network = worker->network;
    worker->kernels->transpose_from_f64(worker->rows, network->base.loss.outputs, slope,
                                        worker->values[network->depth - 1].delta);
}

void network_backward(const Worker *worker, void *gradient, bool overwrite) {
    for (size_t layer = worker->network->depth; layer-- > 0;) {
        const void *delta = worker->values[layer].delta;
        if (gradient)
            layer_gradient(worker, layer, delta, gradient, !overwrite, worker->listener);
        if (layer > 0)
            layer_pull_back(worker, layer, worker->params, delta, worker->values[layer - 1].delta);
    }
}
