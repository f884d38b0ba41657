/* The parts of the linear family. Collective unless marked local. */
#ifndef SCREE_FAMILY_GLM_LINEAR_H
#define SCREE_FAMILY_GLM_LINEAR_H

#include "model/linear.h"
#include "objective/columns/statistics.h"
#include "stats/conclusion.h"

typedef struct {
    Problem problem;
    LinearShape shape;
    ColumnStats stats;    /* of the data as given; unset where nothing needs them */
    bool centres_weights; /* across a softmax's classes, in the parameters that users see */
    bool centres_biases;
    /* What the test of convergence has found. */
    const char *separation;
    bool sought_cells;
} LinearFit;

/* Local. Whether the method takes its scale from the objective's estimate of the curvature. */
bool linear_is_preconditioned(const Problem *problem);
/* Local. Fills the settings that were not given. */
void linear_plan(Plan *plan, const Dataset *dataset, LinearShape shape);
/* Sets the fit's statistics and input type, and the problem's scaling and units. */
bool linear_choose_units(Problem *problem, LinearFit *fit, Error *error);

/* Sets problem->start. */
bool linear_first_guess(Problem *problem, Error *error);
/* Moves x to the minimum over a sample of the rows, where they are many. */
bool linear_warm_start(Problem *problem, double *x, Error *error);

/* Local. Subtracts the means over the classes that the fit calls for. */
void linear_centre_classes(const LinearFit *fit, double *params);
/* Local. Makes the objective do so before each evaluation. */
bool linear_evaluate_centred(Problem *problem, Error *error);

/* Family.certify and Family.looks_done. */
bool linear_certify(Problem *problem, double *x, Step *step, Error *error);
bool linear_looks_done(const Problem *problem, const double *x, const Step *step);
/* Reports a cell that dwarfs its column, and separation in a run that ended before the test. */
bool linear_diagnose(Problem *problem, Conclusion *conclusion, Error *error);
/* Local. As "age" and "bias", after the class or target where there are several. */
const char *linear_parameter_name(const Problem *problem, size_t parameter, Pool *pool);

#endif
