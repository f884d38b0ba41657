/* Gradient descent (Cauchy, 1847): x -= rate * g. */
#include "optim/rules/stepper.h"

static void *create(const Solve *solve, Error *error) {
    Rule rule = {.name = "gd", .batch_rate = 0.5};
    return stepper_create(solve, rule, error);
}

const Method gd_method = STEPPER_METHOD("gd", "gradient descent on all rows", create);
