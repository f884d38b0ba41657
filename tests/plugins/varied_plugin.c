/* A plugin that is whatever the variable PLUGIN_KIND says. */
#include <math.h>
#include <mpi.h>
#include <scree/plugin.h>
#include <stdlib.h>
#include <string.h>

/* With no Jacobian, and only for c >= 1. */
static void bounded_decay(void *user, const scree_block *block) {
    (void)user;
    const double *params = block->params;
    if (block->jacobian || params[2] < 1)
        abort();
    for (size_t row = 0; row < block->rows; row++)
        block->outputs[row] = params[0] * exp(-params[1] * block->x[row]) + params[2];
}

/* Three logits that are linear in the features, with no Jacobian. */
static void logits(void *user, const scree_block *block) {
    (void)user;
    for (size_t k = 0; k < 3 * block->rows; k++) {
        const double *weights = block->params + k % 3 * block->features;
        block->outputs[k] = 0;
        for (size_t i = 0; i < block->features; i++)
            block->outputs[k] += weights[i] * block->x[k / 3 * block->features + i];
    }
}

/* The sum over the ranks of (x - rank)^2, by MPI. */
static double spread(void *user, size_t count, const double *x, double *gradient) {
    (void)user, (void)count, (void)gradient;
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double sum = (x[0] - rank) * (x[0] - rank);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

const scree_plugin *scree_plugin_open(void) {
    static const char *const twins[] = {"a", "a"};
    static const scree_block_model decay = {.predict = bounded_decay};
    static const scree_block_model classes = {
        .parameters.count = 6, .outputs = 3, .predict = logits};
    static const scree_function collective = {
        .parameters.count = 1, .evaluate = spread, .collective = true};
    static const scree_function misnamed = {.parameters = {2, twins, NULL}, .evaluate = spread};
    static const struct {
        const char *kind;
        scree_plugin plugin;
    } plugins[] = {{"decay", {SCREE_PLUGIN_VERSION, NULL, &decay}},
                   {"classes", {SCREE_PLUGIN_VERSION, NULL, &classes}},
                   {"collective", {SCREE_PLUGIN_VERSION, &collective, NULL}},
                   {"misnamed", {SCREE_PLUGIN_VERSION, &misnamed, NULL}},
                   {"future", {SCREE_PLUGIN_VERSION + 1, NULL, NULL}}};
    const char *kind = getenv("PLUGIN_KIND");
    for (size_t i = 0; kind && i < sizeof plugins / sizeof *plugins; i++)
        if (strcmp(kind, plugins[i].kind) == 0)
            return &plugins[i].plugin;
    return NULL;
}
