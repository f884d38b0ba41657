/* What the files of the linear model share. */
#ifndef SCREE_MODEL_LINEAR_WORKER_H
#define SCREE_MODEL_LINEAR_WORKER_H

#include "model/linear.h"

typedef struct {
    const LinearModel *model;
    const double *params;
    double *z, *curvature, *change; /* block_rows by outputs */
    double *factors;                /* one for each row */
    double *column_sums;            /* one for each feature of dense rows */
    double *wide, *weighted;        /* dense rows in double precision: block_rows by features */
    bool rough;                     /* products are in single precision, with the next two */
    float *rough_weights, *rough_slope;
} LinearWorker;

/* Gives the loss, leaves its slope in worker->z and its curvature in worker->curvature, and adds to
 * the gradient unless that is NULL. */
double linear_derivatives(LinearWorker *worker, const Block *block, bool exact, double *gradient);

/* The ModelOps. */
void linear_predict(void *self, const Block *block, double *z);
double linear_loss(void *self, const Block *block, void *gradient, bool overwrite);
void linear_product(void *self, const Block *block, const double *direction, bool exact,
                    double *product);
double linear_curvature(void *self, const Block *block, bool exact, double *gradient,
                        double *matrix);
double linear_linearize(void *self, const Block *block, double *columns);

#endif
