/* What a GPU's module offers: buffers, copies, a model's passes over rows, and whole update steps.
 * Work is queued in order and done later. A module knows nothing of files, batches or stopping.
 *
 * The first failure is kept for `failure`, and later calls do nothing but call DeviceRule.reduce,
 * so one check serves a group of calls and the ranks stay in step. */
#ifndef SCREE_DEVICE_TABLE_H
#define SCREE_DEVICE_TABLE_H

#include "kernel/layer.h"
#include "kernel/update.h"
#include "model/loss.h"

enum { DEVICE_MOST_STEPS = 16, DEVICE_GROUP_ID_BYTES = 128 };

/* The types in which a device holds x. */
#define DEVICE_ELEMENTS(X) \
    X(F64, double) X(F32, float) X(I16, int16_t) X(U16, uint16_t) X(I8, int8_t) X(U8, uint8_t)

typedef struct DeviceHandle DeviceHandle;
typedef struct DeviceNetwork DeviceNetwork;

typedef struct {
    char name[256];
    char uuid[16];
    bool reduces; /* `join` is available */
} DeviceInfo;

/* z = W a + b. */
typedef struct {
    size_t inputs, units;
    size_t weight, bias; /* offsets among the parameters */
} DeviceLayer;

/* A chain of layers with an activation between them; a linear model has one layer. */
typedef struct {
    const DeviceLayer *layers;
    size_t depth, size; /* layers and parameters */
    bool bias, sparse;
    Activation activation;
    LossKind loss;
    size_t targets;          /* numbers of y in a row */
    Element real;            /* of parameters and gradient: F64 or F32 */
    bool bf16;               /* with F32: products round their operands to bfloat16 */
    size_t pass_rows;        /* the most in one DeviceWork of a pass */
    size_t step_rows, steps; /* the most rows in a step, and steps in a DeviceWork; 0 for none */
} DeviceModel;

/* As a Block, in the device's memory or in pinned memory. */
typedef struct {
    const void *x;
    Element element;              /* of x */
    const double *shift, *factor; /* both or neither: the model sees (x - shift) * factor */
    bool rounds;                  /* that result, to float */
    const int64_t *row_start;     /* NULL when dense */
    const int32_t *column;
    const double *y, *weight; /* the weights may be NULL */
} DeviceRows;

typedef struct {
    size_t first, count; /* of DeviceWork.index, or of the rows where there is none */
    /* Those of the Loss, which may change between steps. The ratios are on the device. */
    double loss_scale, scale_weight;
    const double *ratios;
    /* Only for an update. */
    double mean; /* turns the gradient's sum into its mean */
    double shrink;
    UpdateFactors factors;
    UpdateFactors rotated; /* of the rule that runs in the bases, where there are any */
} DeviceStep;

typedef struct {
    double loss, weight; /* sums over this rank's rows */
    double l2_term, l1_term, gradient_square, step_square;
} DeviceTotals;

typedef struct {
    DeviceRows rows;
    const size_t *index; /* pinned, or NULL */
    size_t height;       /* each step is padded to this many rows */
    size_t steps;        /* 1 in a pass */
    DeviceStep step[DEVICE_MOST_STEPS];
    DeviceTotals *totals; /* pinned; each step adds to its own */
} DeviceWork;

/* All arrays are on the device. The last two are for linear models in F64 only. */
typedef struct {
    const void *params;
    void *vector; /* the gradient, or the curvature times `direction`; NULL for the loss alone */
    bool first;   /* the sums start afresh */
    bool exact;   /* the Hessian, else Gauss-Newton's matrix */
    const void *direction;
    void *matrix; /* the curvature, for dense rows and one output */
} DevicePass;

/* Of one layer, as in optim/eigenbasis.h: [0] is for its rows and [1] for its columns. */
typedef struct {
    void *vectors[2], *moments[2];
} DeviceBasis;

/* All arrays are on the device, in the model's precision. */
typedef struct {
    UpdateArrays arrays;
    const void *l2;           /* or NULL */
    double clip;              /* the largest gradient norm; NaN for none */
    const DeviceBasis *bases; /* on the host, by layer; NULL unless the averages are kept in them */
    /* Sums an array on the host over the ranks. NULL on one rank, or after `join`. */
    void (*reduce)(void *context, void *values, size_t count, Element type);
    void *context;
} DeviceRule;

typedef struct {
    const char *version; /* of the Scree that it was built with */

    /* Takes the GPU for the rank at this place on its node. NULL only if memory ran out. */
    DeviceHandle *(*open)(int place, DeviceInfo *info);
    /* Also frees all buffers and networks. */
    void (*close)(DeviceHandle *gpu);
    /* NULL, or "cause; remedy". */
    const char *(*failure)(const DeviceHandle *gpu);
    /* Makes steps sum their gradients between the GPUs, given the id that one rank created. */
    void (*create_group_id)(DeviceHandle *gpu, char *id);
    void (*join)(DeviceHandle *gpu, const char *id, int rank, int ranks);

    size_t (*free_bytes)(DeviceHandle *gpu);
    /* Zeroed, on the device or else in pinned memory, which the device can read and write too. */
    void *(*allocate)(DeviceHandle *gpu, size_t bytes, bool pinned);
    /* NULL is fine. */
    void (*release)(DeviceHandle *gpu, void *buffer);
    /* In any direction. Host memory that is not pinned may be reused at once. */
    void (*copy)(DeviceHandle *gpu, void *to, const void *from, size_t bytes);
    /* Marks this place in the queue, reusing `mark` unless that is NULL. */
    void *(*mark)(DeviceHandle *gpu, void *mark);
    /* Waits until the device has reached the mark, or with NULL has done everything. */
    void (*wait)(DeviceHandle *gpu, void *mark);

    DeviceNetwork *(*create_network)(DeviceHandle *gpu, const DeviceModel *model);
    void (*pass)(DeviceNetwork *network, const DeviceWork *work, const DevicePass *pass);
    /* Before the steps of each method. */
    void (*set_rule)(DeviceNetwork *network, const DeviceRule *rule);
    /* Collective. `repeats` says that the work has the most steps, each of a whole batch, and
     * `reloaded` that x was copied to the device since the last steps. */
    void (*steps)(DeviceNetwork *network, const DeviceWork *work, bool repeats, bool reloaded);
} DeviceTable;

#define DEVICE_TABLE_SYMBOL "scree_device_table"

#endif
