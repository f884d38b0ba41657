/* The estimate M of a linear model's curvature has one block for each output, over that output's
 * weights and bias. With c_i the loss's second derivative in row i, a block is
 *
 *     T^T C T,    C = mean_i c_i s_i s_i^T + the penalty,    s_i = ([x_i 1] - shift) * scale,
 *
 * where T turns weights on x into weights on s. The shift and scale come from moments that are
 * weighted by c, so that C is near the identity. The cheapest estimate takes it to be just that;
 * a better one sums C over rows that are drawn in proportion to c, and factors it. Where
 * that is too dear and most weights are held at 0 or a bound, it does so for the others alone. */
#ifndef SCREE_OBJECTIVE_LINEAR_ESTIMATE_H
#define SCREE_OBJECTIVE_LINEAR_ESTIMATE_H

#include "model/linear.h"
#include "objective/data_objective.h"

typedef struct {
    size_t parts;       /* distinct blocks: 1, which all outputs share, or one for each */
    size_t moment_rows; /* behind the shift and scale */
    size_t order;       /* of each C: the width, or else the support and a bias */
    size_t rows;        /* summed into each C; 0 to take the identity */
    size_t candidates;  /* that those are drawn from */
    Element real;       /* of C */
    double ridge;       /* added to C, in proportion to its diagonal */
    double lasts_until; /* in passes */
} EstimatePlan;

/* One thread's scratch space. */
typedef struct {
    double *z, *bend, *squares; /* for a block */
    double *row;                /* of the full width */
    void *panels;               /* standardised rows that wait to be summed, for each part */
    size_t *waiting;            /* how many, for each part */
} EstimateWorker;

typedef struct {
    DataObjective *data;
    const LinearModel *model;
    size_t width;        /* of a block: the features, and 1 for a bias */
    size_t most_numbers; /* in the matrices, and in each thread's panels */
    size_t *support;     /* the features that a narrower C covers */
    EstimatePlan plan;
    const double *x;
    double *shift, *scale; /* parts by width */
    double *mean_bend;     /* of each part: the mean of w * c over the rows */
    double mean_weight;
    void *factors; /* of each part's C */
    /* Large matrices are dealt out to the ranks, which then factor and apply only their own. */
    bool dealt;
    size_t first_part, own_parts;
    EstimateWorker *workers;
    void *vector;       /* scratch for one block */
    double *class_mean; /* likewise */
    ObjectiveOps ops;
} Estimate;

/* Local. The best estimate that is cheap beside the passes made so far. It depends on x and the
 * shape of the problem, never on the ranks or on a clock. */
EstimatePlan estimate_plan(Estimate *self, const double *x, double passes);

/* Which of a block's entries is entry i of C. */
static inline size_t estimate_entry(const Estimate *self, size_t i) {
    if (self->plan.order == self->width)
        return i;
    return self->model->bias && i + 1 == self->plan.order ? self->width - 1 : self->support[i];
}

/* These follow self->plan at self->x, and are collective. */
bool estimate_moments(Estimate *self, Error *error);
bool estimate_matrices(Estimate *self, Error *error);

/* Collective. Sums over a sample of the rows, with the workers set to self->x. */
void *estimate_sum(Estimate *self, size_t rows, Summand summand, Error *error);
/* Local. w * c for the block's rows: count by plan.parts. */
const double *estimate_bends(const Estimate *self, int thread, const Block *block);
/* Local. The l2 weight of entry j of a part. */
double estimate_penalty(const Estimate *self, size_t part, size_t j);

#endif
