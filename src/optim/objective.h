/* The one thing that optimizers see. Calls are collective, and give every rank the same bits.
 * A call fails only for an error or an interruption: a value that is not finite is a result. */
#ifndef SCREE_OPTIM_OBJECTIVE_H
#define SCREE_OPTIM_OBJECTIVE_H

#include "core/element.h"
#include "kernel/update.h"
#include "model/layout.h"
#include "optim/estimator.h"
#include "optim/team.h"

enum {
    OFFERS_GRADIENT = 1 << 0,
    OFFERS_PRODUCT = 1 << 1,      /* curvature times a vector */
    OFFERS_HESSIAN = 1 << 2,      /* CURVATURE_HESSIAN */
    OFFERS_GAUSS_NEWTON = 1 << 3, /* CURVATURE_GAUSS_NEWTON */
    OFFERS_FACTOR = 1 << 4,       /* CURVATURE_FACTOR */
    OFFERS_SAMPLES = 1 << 5,      /* Evaluation.sample_rows */
    OFFERS_EXTENDED = 1 << 6,     /* Evaluation.extended */
    OFFERS_ROUGH = 1 << 7         /* Evaluation.rough */
};

typedef enum {
    CURVATURE_NONE,
    CURVATURE_HESSIAN,      /* size by size, row-major, both triangles */
    CURVATURE_GAUSS_NEWTON, /* likewise; positive semidefinite */
    /* [R | c]: size + 1 by size + 1, row-major, upper triangular, from merged QR factors. R^T R is
     * the Gauss-Newton matrix and R^T c the gradient, both without the last row. */
    CURVATURE_FACTOR
} Curvature;

typedef struct {
    double value;     /* out: the smooth part of J, which is all of it but the l1 term */
    double *gradient; /* out, unless NULL */
    Curvature curvature;
    double *matrix;     /* out, unless CURVATURE_NONE */
    size_t sample_rows; /* use a fixed, evenly spread sample of about this many rows; 0 for all */
    bool extended;      /* the value and the gradient in extended precision, which is much slower */
    bool rough;         /* or in single precision, which is faster; only with CURVATURE_NONE */
} Evaluation;

/* An update that needs only the gradient, in the objective's precision. */
typedef struct {
    /* Updates x[begin .. end) from gradient[0 .. end - begin), and gives the squared norm of the
     * change (or 0 unless `measure`). For an elementwise method it is called from several threads
     * and ranks, on disjoint slices; else once on each rank, for all of x, with the gradient whole
     * in `first`; it may then be collective. */
    double (*apply)(void *context, size_t begin, size_t end, GradientSum gradient);
    void *context;
    bool elementwise;
    bool measure;    /* the norms are wanted */
    double clip;     /* the largest gradient norm; NaN for none */
    double *scratch; /* from objective_descent_scratch */
    /* out: at the x before the update. Nothing is applied if the value is not finite. */
    double value, gradient_norm, step_norm; /* norms are NaN unless `measure` */
} Descent;

typedef struct Objective Objective;

typedef struct {
    bool (*evaluate)(Objective *self, const double *x, Evaluation *evaluation, Error *error);
    /* The rest are optional. */
    /* Of the Hessian if `exact` and OFFERS_HESSIAN, else of the Gauss-Newton matrix. */
    bool (*product)(Objective *self, const double *x, const double *direction, bool exact,
                    double *product, Error *error);
    /* Values at `count` independent points, which may be spread over the ranks. */
    bool (*values)(Objective *self, const double *points, size_t count, double *values,
                   Error *error);
    /* Gradient, reduction and update in one, with x in `precision`. */
    bool (*descend)(Objective *self, void *x, Descent *descent, Error *error);
} ObjectiveOps;

/* The first member of each objective's own struct. */
struct Objective {
    const ObjectiveOps *ops;
    const Layout *layout;
    size_t size;
    unsigned offers;
    Element precision;           /* of x in `descend` */
    const double *l1;            /* each parameter's l1 weight, which methods handle; or NULL */
    const double *lower, *upper; /* both or neither; may be infinite; hold at every evaluation */
    size_t rows;                 /* 0 for a plain function */
    bool batched;                /* the driver changes the rows before each step */
    bool quadratic;              /* the curvature does not depend on x */
    Estimator *estimator;        /* of the curvature, as a preconditioner; or NULL */
    Team *team;                  /* that shares a method's own work; or NULL */
    double sample_share;         /* of the rows, where this is a view of a sample; else 0 */
    const struct Point *known_start; /* already evaluated, while a method starts; or NULL */
    double passes;      /* visits of the rows so far; evaluations of a plain function */
    double evaluations; /* of the value, with or without derivatives */
};

/* Work that is only redone after a resume goes uncounted, so that the trace is an unbroken run's.
 */
typedef struct {
    double passes, evaluations;
} Tally;

static inline Tally objective_tally(const Objective *objective) {
    return (Tally){objective->passes, objective->evaluations};
}

static inline void objective_restore_tally(Objective *objective, Tally tally) {
    objective->passes = tally.passes;
    objective->evaluations = tally.evaluations;
}

static inline double l1_weight(const Objective *objective, size_t i) {
    return objective->l1 ? objective->l1[i] : 0;
}

/* The smooth part of J. */
bool objective_value(Objective *objective, const double *x, double *value, Error *error);
/* These two use `evaluate` where the objective has no function of its own for them. */
bool objective_values(Objective *objective, const double *points, size_t count, double *values,
                      Error *error);
bool objective_descend(Objective *objective, void *x, Descent *descent, Error *error);
/* Local. What Descent.scratch must be: often NULL, so failures show in pool_ok. */
double *objective_descent_scratch(const Objective *objective, Pool *pool);

/* Local. The rest of J; x is in `precision`. */
double objective_l1_term(const Objective *objective, const void *x, Element precision);
/* Local. For Method.start: fails unless the value and, where given, the gradient are finite. */
bool objective_check_start(const Objective *objective, double value, const double *gradient,
                           Error *error);

#endif
