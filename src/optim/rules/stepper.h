/* The Method that every first-order update rule shares. */
#ifndef SCREE_OPTIM_RULES_STEPPER_H
#define SCREE_OPTIM_RULES_STEPPER_H

#include "optim/rules/updater.h"

void *stepper_create(const Solve *solve, Rule rule, Error *error);
bool stepper_start(void *stepper, Error *error);
bool stepper_step(void *stepper, Step *step, Error *error);

/* The table of a rule whose `create` calls stepper_create. */
#define STEPPER_METHOD(method_name, method_summary, method_create)                                \
    {                                                                                             \
        .name = (method_name), .summary = (method_summary), .order = 1, .needs = OFFERS_GRADIENT, \
        .traits = METHOD_BATCHES | METHOD_DESCENDS | METHOD_ELEMENTWISE | METHOD_L1,              \
        .create = (method_create), .start = stepper_start, .step = stepper_step                   \
    }

#endif
