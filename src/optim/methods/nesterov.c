/* Nesterov's momentum (Sutskever et al., 2013), in PyTorch's form:
 * m = momentum * m + g; x -= rate * (g + momentum * m). */
#include "optim/rules/stepper.h"

static void *create(const Solve *solve, Error *error) {
    Rule rule = {.name = "nesterov",
                 .mean_decay = real_or(solve->settings->momentum, 0.9),
                 .mean_gain = 1,
                 .looks_ahead = true,
                 .batch_rate = 0.5};
    return stepper_create(solve, rule, error);
}

const Method nesterov_method = STEPPER_METHOD("nesterov", "momentum that looks ahead", create);
