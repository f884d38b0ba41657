/* A formula's objective on a few rows that are held whole, so that it can be evaluated many times
 * with no communication. All functions are local. */
#ifndef SCREE_FAMILY_FORMULA_SAMPLE_H
#define SCREE_FAMILY_FORMULA_SAMPLE_H

#include "model/formula/formula.h"
#include "optim/objective.h"

typedef struct {
    Objective base; /* local, over the first `base.rows` rows, which the caller may lower */
    const Model *model;
    void *worker;
    const double *l2;
    size_t targets;
    Block block;   /* all of it, in a random order, and without the rows of weight 0 */
    double *left;  /* the left side, by row */
    size_t *order; /* for each feature, the rows by its rising values */
    double *scratch;
} Sample;

/* How well a point fits the sample, penalties aside. */
typedef struct {
    double unexplained; /* its deviance over that of the best constant */
    double correlation; /* of neighbouring residuals, along the column where it is largest */
    bool convincing;    /* it explains far more than chance would */
    bool complete;      /* and it leaves no trend along a column, or else next to nothing */
    bool only_noise;    /* no smooth curve or spare peak can leave half as much */
} Adequacy;

/* By parameter; each may be NULL, but the bounds only together. */
typedef struct {
    const double *lower, *upper, *l1, *l2;
} SampleTerms;

/* Copies the rows: dense doubles, any number of them, with `targets` columns of y. */
Sample *sample_create(const Model *model, SampleTerms terms, const Block *rows, size_t targets,
                      Pool *pool, Error *error);
/* These use all the sample's rows. */
Adequacy sample_judge(Sample *self, const double *x);
/* Whether `other` fits clearly better than x once x's most favourable row is left out, as where x
 * is a spike on an outlier. */
bool sample_leans_on_one_row(Sample *self, const double *x, const double *other);

#endif
