/* Classes that a model separates perfectly leave an unpenalised fit with no minimum. Each family
 * has its own test; what follows from it is the same. All is local. */
#ifndef SCREE_TRAIN_SEPARATION_H
#define SCREE_TRAIN_SEPARATION_H

#include "train/problem.h"

/* Whether the run may have ended before it could show separation, and the rows are few enough to
 * find out. */
bool separation_is_worth_a_trial(const Problem *problem, const Conclusion *conclusion);
/* `reached` tells whether the run's own parameters separate the classes. */
void separation_report(const Problem *problem, Conclusion *conclusion, bool reached);

#endif
