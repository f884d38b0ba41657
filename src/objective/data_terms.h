/* What one block adds to each of a data objective's sums; private to it. A sum holds the gradient
 * or product, then any matrix, then the loss and the weight. */
#ifndef SCREE_OBJECTIVE_DATA_TERMS_H
#define SCREE_OBJECTIVE_DATA_TERMS_H

#include "objective/data_objective.h"
#include "objective/stages.h"

enum { TAIL_LOSS, TAIL_WEIGHT, TAIL_COUNT };

typedef struct DataScratch {
    void *params;       /* x in the model's precision, where that is not F64 */
    void **gradients;   /* likewise one block's gradient, for each thread */
    double **factoring; /* for each thread, once a factor is asked for */
    Stages *stages;     /* for a model with batch sums */
} DataScratch;

typedef struct {
    DataObjective *objective;
    const void *params; /* in the model's precision */
    size_t vector_count, matrix_count;
    Element type; /* of the sums */
    const double *direction;
    bool exact;
    bool training, rough;
} Terms;

static inline size_t terms_tail(const Terms *terms) {
    return terms->vector_count + terms->matrix_count;
}

/* Collective. Before the summand of the loss is summed: makes it that of a step of training. */
bool terms_train(Terms *terms, Error *error);
/* Local. In place of that for a model with batch sums, else false: the stages then run within the
 * sum, by Summand.fill, so that its end can travel while they do. */
bool terms_train_in_place(Terms *terms, Summand *summand);
/* The loss, with its gradient if there is a vector. */
Summand loss_summand(Terms *terms);
Summand product_summand(Terms *terms);
Summand curvature_summand(Terms *terms);
/* The matrix is the factor of [A | r], by columns; there is no vector. */
Summand factor_summand(Terms *terms);
/* Local; allocates on the first call. */
bool prepare_factoring(DataObjective *objective, Error *error);

/* Counts an evaluation over `rows` of the rows, and gives what turns its sums into means. */
double data_objective_account(DataObjective *self, size_t rows, double weight);

#endif
