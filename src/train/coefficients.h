/* The table of coefficients and their error bars, for a family's `conclude`. */
#ifndef SCREE_TRAIN_COEFFICIENTS_H
#define SCREE_TRAIN_COEFFICIENTS_H

#include "train/problem.h"

/* The most parameters that get error bars. */
enum { COEFFICIENTS_MOST = 1000 };

/* Collective. Adds "coefficients", "residual_sd" or "reduced_chi_square", /covariance, notes that
 * name the parameters without an error bar, and "std_errors" if the layout is of named scalars.
 * `names` has one item for each parameter, or none to take the layout's scalar names.
 * It follows problem->units, --sigma, --weights and --bounds. With a penalty, a softmax loss or
 * too many parameters it makes no pass over the rows, and named parameters get null errors. */
bool report_coefficients(Problem *problem, Conclusion *conclusion, TextList names, Error *error);

#endif
