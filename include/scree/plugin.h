/* A function or a model in the user's own code. This header needs neither MPI nor linking.
 *
 * A plugin is a shared library that defines scree_plugin_open:
 *
 *     cc -shared -fPIC my_model.c -o my_model.so
 *     scree train data.h5 --plugin ./my_model.so -o run.h5
 *
 * Scree borrows everything that these structs point to, until the run ends. */
#ifndef SCREE_PLUGIN_H
#define SCREE_PLUGIN_H

#include <scree/status.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rises whenever a struct below changes. Scree refuses a plugin of another version. */
#define SCREE_PLUGIN_VERSION 1

/* With a count of 0, the option --init supplies the count, the names and the order. */
typedef struct scree_parameters {
    size_t count;
    const char *const *names; /* NULL takes those of --init, or else p0, p1, ... */
    const double *start;      /* NULL for zeros; --init replaces the values that it names */
} scree_parameters;

/* A plain function to minimise. */
typedef struct scree_function {
    scree_parameters parameters;
    /* Gives the value at `params`, or NaN to reject the point. Unless `gradient` is NULL, it
     * also stores the derivatives there. One thread on each rank calls it. */
    double (*evaluate)(void *user, size_t count, const double *params, double *gradient);
    bool has_gradient; /* if not, `gradient` is always NULL */
    /* False: ranks evaluate different points at the same time, each on its own.
     * True: all ranks evaluate each point together, so the function may use MPI itself, and the
     * result of rank 0 counts. */
    bool collective;
    void *user;
} scree_function;

/* Rows for a model to predict. All arrays are row-major. */
typedef struct scree_block {
    size_t rows, features, parameters;
    const double *params;
    const double *x;  /* rows by features */
    double *outputs;  /* to fill: rows by outputs */
    double *jacobian; /* to fill unless NULL: rows by outputs by parameters */
} scree_block;

/* A model to train. Its outputs are the predicted targets, or the logits of classes. */
typedef struct scree_block_model {
    scree_parameters parameters;
    size_t features; /* that it needs in each row; 0 for any number */
    size_t outputs;  /* for each row; 0 means 1 */
    /* Several threads call it at once, on different blocks. */
    void (*predict)(void *user, const scree_block *block);
    bool has_jacobian; /* if not, `jacobian` is always NULL, and Scree takes differences */
    void *user;
} scree_block_model;

typedef struct scree_plugin {
    int version;                    /* SCREE_PLUGIN_VERSION */
    const scree_function *function; /* for `scree minimize`, or NULL */
    const scree_block_model *model; /* for `scree train`, `eval` and `predict`, or NULL */
} scree_plugin;

/* Defined by the plugin, and called on every rank. NULL says that it could not set itself up. */
SCREE_API const scree_plugin *scree_plugin_open(void);

#ifdef __cplusplus
}
#endif

#endif
