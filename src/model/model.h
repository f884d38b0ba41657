/* The maths of one block of rows. A model knows nothing of ranks, files or penalties.
 * Every result is a weighted sum over the block's rows, never a mean. */
#ifndef SCREE_MODEL_MODEL_H
#define SCREE_MODEL_MODEL_H

#include "data/block.h"
#include "loss/loss.h"
#include "model/layout.h"

typedef struct Model Model;

/* A block with the model's outputs, as the loss takes it. */
static inline LossRows block_loss_rows(const Block *block, const double *z) {
    return (LossRows){block->count, z, block->y, block->weight, block->offset};
}

/* A row's random draws follow from the key and from its number among the rows of all ranks. */
typedef struct {
    uint64_t key;
    size_t first_row; /* of this rank */
} Draws;

/* For a model that works otherwise in a step of training than when it predicts. */
typedef struct {
    /* After set_params, and until the next: `loss` is that of training. */
    void (*set_draws)(void *worker, Draws draws);
    /* With Model.batch_sums, these take the place of `loss` in training. The first makes room for
     * the worker's rows of the batch, and the second copies them in. */
    bool (*begin_batch)(void *worker, size_t rows, void *gradient, Error *error);
    void (*take_rows)(void *worker, const Block *block);
    /* Gives how many sums it wrote, which must hold their totals over the batch at the next call;
     * or 0 after the last stage. */
    size_t (*run_stage)(void *worker, double *sums);
    /* Gives the loss, and completes the gradient, unless that is NULL. */
    double (*end_batch)(void *worker);
    /* Moves the running statistics in `params` towards those of that batch. */
    void (*track)(void *worker, void *params);
} TrainingOps;

/* A worker is one thread's scratch space. Nothing allocates after create_worker. Matrices are size
 * by size, row-major, and only their upper triangles count. Optional functions may be NULL. */
typedef struct {
    void *(*create_worker)(const Model *model, Pool *pool, Error *error);
    /* Parameters in the model's precision, borrowed until the next call. */
    void (*set_params)(void *worker, const void *params);
    /* The outputs z: count by loss.outputs. */
    void (*predict)(void *worker, const Block *block, double *z);
    /* Gives the loss. Unless NULL, adds its gradient (in the model's precision) to `gradient`, or
     * stores it there if `overwrite`. */
    double (*loss)(void *worker, const Block *block, void *gradient, bool overwrite);

    /* Optional, and but for `product` in F64 only. `exact` asks for the Hessian, else for
     * Gauss-Newton's. */
    /* Adds the curvature times `direction` to `product`. */
    void (*product)(void *worker, const Block *block, const double *direction, bool exact,
                    double *product);
    /* Gives the loss, and adds to the gradient and the curvature matrix. */
    double (*curvature)(void *worker, const Block *block, bool exact, double *gradient,
                        double *matrix);
    /* Gives the loss, and stores the least-squares problem [A | r] whose A^T r is the gradient
     * and A^T A the Gauss-Newton matrix. It is stored by columns: size + 1 of them, each of
     * count * loss.outputs numbers. */
    double (*linearize)(void *worker, const Block *block, double *columns);
    /* For one output: stores each row's derivatives of z by the parameters, count by size. */
    void (*jacobian)(void *worker, const Block *block, double *rows);
    /* What z is compared with, where that is not the block's y: a formula's left side. */
    void (*targets)(void *worker, const Block *block, double *y);
    /* Optional. After set_params, and until the next: `loss` may round as single precision does. */
    void (*roughen)(void *worker);
    const TrainingOps *training;
} ModelOps;

/* The first member of each model's own struct. */
struct Model {
    const ModelOps *ops;
    Layout layout;
    Loss loss;
    size_t features;
    Element precision;       /* of parameters and gradient: F64 or F32 */
    Element input;           /* the type of x that it wants in its blocks */
    size_t block_rows;       /* the most rows in a block */
    bool exact_curvature;    /* `exact` is supported */
    bool gains_by_roughness; /* `roughen` is supported, and saves time */
    size_t batch_sums; /* the most that a stage totals over the batch; 0 if rows are independent */
    double flops_per_row; /* for a loss with its gradient */
};

#endif
