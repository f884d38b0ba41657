/* The first layer, on sparse rows. */
#include "model/mlp/network.h"

/* How many products of a dense block take the time of one with a stored value. */
enum { DENSE_SPEEDUP = 60 };

void sparse_take_block(Worker *worker, const Block *block) {
    const Network *network = worker->network;
    size_t features = network->base.features;
    size_t stored = (size_t)(block->row_start[block->count] - block->row_start[0]);
    if (!worker->dense ||
        (!network->shape.matrices && stored * DENSE_SPEEDUP < block->count * features)) {
        worker->sparse = block;
        return;
    }
    worker->x = memset(worker->dense, 0, block->count * features * element_size(block->type));
    for (size_t i = 0; i < block->count; i++)
        for (int64_t k = block->row_start[i]; k < block->row_start[i + 1]; k++) {
            size_t at = i * features + (size_t)block->column[k];
            real_set(worker->dense, block->type, at,
                     real_get(worker->dense, block->type, at) +
                         real_get(block->x, block->type, (size_t)k));
        }
}

void sparse_apply(const Worker *worker, const void *params, void *z) {
    const Layer *layer = &worker->network->layers[0];
    const Block block = *worker->sparse;
    Element real = block.type;
    for (size_t unit = 0; unit < layer->units; unit++) {
        const void *weights = element_at(params, real, layer->weight + unit * layer->inputs);
        double bias = worker->network->shape.bias ? real_get(params, real, layer->bias + unit) : 0;
        for (size_t i = 0; i < block.count; i++) {
            double sum = bias;
            for (int64_t k = block.row_start[i]; k < block.row_start[i + 1]; k++)
                sum += real_get(weights, real, (size_t)block.column[k]) *
                       real_get(block.x, real, (size_t)k);
            real_set(z, real, unit * block.count + i, sum);
        }
    }
}

void sparse_gradient(const Worker *worker, const void *delta, void *gradient, bool accumulate) {
    const Layer *layer = &worker->network->layers[0];
    const Block block = *worker->sparse;
    Element real = block.type;
    for (size_t unit = 0; unit < layer->units; unit++) {
        void *sums = element_at(gradient, real, layer->weight + unit * layer->inputs);
        if (!accumulate)
            memset(sums, 0, layer->inputs * element_size(real));
        for (size_t i = 0; i < block.count; i++) {
            double factor = real_get(delta, real, unit * block.count + i);
            for (int64_t k = block.row_start[i]; factor != 0 && k < block.row_start[i + 1]; k++) {
                size_t at = (size_t)block.column[k];
                real_set(sums, real, at,
                         real_get(sums, real, at) + factor * real_get(block.x, real, (size_t)k));
            }
        }
    }
}
