/* Finds a learning rate for mini-batches, from the curvature of the first few. */
#ifndef SCREE_OPTIM_RULES_CALIBRATION_H
#define SCREE_OPTIM_RULES_CALIBRATION_H

#include "optim/point.h"

typedef struct {
    const Solve *solve;
    Point here, near;
    double *direction;
    double curvature; /* the largest that a batch has shown */
    double gradients; /* the sum of the batches' largest gradient elements */
    double batches;
} Calibration;

/* Local. Failures show in pool_ok. */
void calibration_register(Calibration *self, const Solve *solve, const char *method);
void calibration_start(Calibration *self);
/* Collective. Call it before each update. It measures only at first, and only reads x. */
bool calibration_observe(Calibration *self, Error *error);
/* Local. The largest safe rate for plain gradient steps; or, for a rule that divides by the
 * gradient's size, how far such a step moves a parameter. */
double calibration_rate(const Calibration *self, bool divides);

#endif
