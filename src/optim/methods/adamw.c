/* AdamW (Loshchilov and Hutter, 2019): weights, but not biases, shrink by the factor
 * 1 - rate * decay before each Adam update. */
#include "optim/methods/adam.h"

static void *create(const Solve *solve, Error *error) {
    Rule rule = adam_rule;
    rule.name = "adamw";
    rule.weight_decay = real_or(solve->settings->weight_decay, 0.01);
    return stepper_create(solve, rule, error);
}

const Method adamw_method = STEPPER_METHOD("adamw", "adam with decoupled weight decay", create);
