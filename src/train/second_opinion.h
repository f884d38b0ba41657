/* A method that only estimates the curvature can come to rest in a narrow valley, as between nearly
 * collinear columns, and take that for the minimum. A few steps of one that knows better tell. */
#ifndef SCREE_TRAIN_SECOND_OPINION_H
#define SCREE_TRAIN_SECOND_OPINION_H

#include "train/problem.h"

/* Collective. Turns a verdict of convergence into VERDICT_STALLED if those steps, made on a copy,
 * clearly lower J. It spends little beside the run, unless there is cause to be
 * `suspicious`; then a verdict that cannot be checked does not stand. */
bool second_opinion(Problem *problem, Conclusion *conclusion, bool suspicious, Error *error);

#endif
