/* What the parts of the MLP share.
 *
 * A block's values in a layer are stored as units by rows. The products then run their vectors
 * along the rows and read the weights where they lie, so a small batch pays nothing to rearrange
 * them, and a layer of 1 or 10 units wastes no lanes. */
#ifndef SCREE_MODEL_MLP_NETWORK_H
#define SCREE_MODEL_MLP_NETWORK_H

#include "kernel/gemm.h"
#include "model/mlp.h"

typedef struct {
    size_t inputs, units;
    size_t weight, bias; /* offsets among the parameters */
} Layer;

typedef struct {
    Model base;
    MlpShape shape;
    Layer *layers;
    size_t depth; /* the output layer included */
} Network;

/* Each is units by rows. */
typedef struct {
    void *z, *a; /* before and after the activation: one array, unless it keeps its input */
    void *delta; /* the loss's derivative by z */
    /* The units that fire for some row. The others have 0 for a and for every derivative. */
    RowList live;
    uint32_t *live_index; /* room for that list; NULL where it is not worth making */
    /* F64 only: derivatives along a direction in the parameters, and scratch. */
    double *z_change, *a_change, *delta_change, *spare;
} LayerValues;

typedef struct {
    const Network *network;
    const LayerKernels *kernels;
    const void *params;
    LayerValues *values; /* by layer */
    void *ones;          /* one for each row */
    void *dense;         /* a sparse block, spread out */
    double *z;           /* rows by outputs, as the loss wants them */
    /* The block of the last forward pass. */
    const void *x;
    const Block *sparse; /* read in place of x, unless NULL */
    size_t rows;
    const Listener *listener;
    int threads; /* that share its products */
    bool rounds; /* its products use bfloat16 */
    /* F64 only. */
    double *slope, *curvature, *seed; /* rows by outputs */
    double *x_by_feature, *direction, *columns;
} Worker;

/* Fills z and a of every layer. */
void network_forward(Worker *worker, const Block *block);
/* Copies the outputs of the forward pass, as rows by outputs. */
void network_outputs(const Worker *worker, double *z);
/* Sets the last layer's delta from `slope` (rows by outputs). */
void network_set_slope(const Worker *worker, const double *slope);
/* Fills the delta of the earlier layers and, unless it is NULL, adds to or stores the gradient. */
void network_backward(const Worker *worker, void *gradient, bool overwrite);

/* The steps of those passes, which the curvature takes with other operands. */
Activations layer_activations(const Worker *worker, size_t layer);
/* z = W input + b, with W and b from `params`. */
void layer_apply(const Worker *worker, size_t layer, const void *params, void *z);
/* earlier = f'(z) W^T delta, and f''(z) W^T delta, with the earlier layer's z. */
void layer_pull_back(const Worker *worker, size_t layer, const void *params, const void *delta,
                     void *earlier);
void layer_pull_back_curvature(const Worker *worker, size_t layer, const void *delta,
                               void *earlier);
/* The gradient of W is delta input^T, and that of b the sums of delta along the rows. */
void layer_gradient(const Worker *worker, size_t layer, const void *delta, void *gradient,
                    bool accumulate, const Listener *listener);

/* Sets worker->sparse, or spreads the rows out for worker->x where that is faster. */
void sparse_take_block(Worker *worker, const Block *block);
/* The first layer's product and its weights' gradient, from worker->sparse. */
void sparse_apply(const Worker *worker, const void *params, void *z);
void sparse_gradient(const Worker *worker, const void *delta, void *gradient, bool accumulate);

/* ModelOps' second-order functions. */
void network_product(void *worker, const Block *block, const double *direction, bool exact,
                     double *product);
double network_curvature(void *worker, const Block *block, bool exact, double *gradient,
                         double *matrix);
double network_linearize(void *worker, const Block *block, double *columns);
/* After a forward pass: gives the loss, and fills worker->z, slope and curvature. */
double network_score(Worker *worker, const Block *block, bool exact);
/* After network_score and, if `exact`, a backward pass: adds the curvature times `direction`. */
void network_add_product(Worker *worker, const Block *block, const double *direction, bool exact,
                         double *product);

#endif
