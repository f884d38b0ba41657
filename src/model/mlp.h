/* A multilayer perceptron: dense layers with one activation between them, and none at the end. */
#ifndef SCREE_MODEL_MLP_H
#define SCREE_MODEL_MLP_H

#include "kernel/layer.h"
#include "model/model.h"

enum { MLP_MOST_HIDDEN_LAYERS = 256, MLP_MOST_WIDTH = 1 << 20 };

typedef struct {
    size_t features;
    const size_t *hidden; /* widths */
    size_t hidden_layers;
    Loss loss;
    Activation activation;
    bool bias;
    Element precision; /* second derivatives need F64 */
    bool bf16;         /* with F32: a gradient's products round their operands to bfloat16 */
    bool sparse;       /* blocks may be sparse */
    bool matrices;     /* with F64: offer curvature matrices and the linearization */
} MlpShape;

/* Its tensors are layer0/weight, layer0/bias, layer1/weight, and so on. */
Model *mlp_create(const MlpShape *shape, Pool *pool, Error *error);

/* Random parameters that depend on the key alone. */
void mlp_initialize(const Model *model, uint64_t key, double *params);

#endif
