/* Stochastic gradient descent (Robbins and Monro, 1951): x -= rate * g, for a batch's g. */
#include "optim/rules/stepper.h"

static void *create(const Solve *solve, Error *error) {
    Rule rule = {.name = "sgd", .batch_rate = 0.5};
    return stepper_create(solve, rule, error);
}

const Method sgd_method = STEPPER_METHOD("sgd", "gradient descent on mini-batches", create);
