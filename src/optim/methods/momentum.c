/* The heavy ball (Polyak, 1964), in PyTorch's form: m = momentum * m + g; x -= rate * m. */
#include "optim/rules/stepper.h"

static void *create(const Solve *solve, Error *error) {
    Rule rule = {.name = "momentum",
                 .mean_decay = real_or(solve->settings->momentum, 0.9),
                 .mean_gain = 1,
                 .batch_rate = 0.5};
    return stepper_create(solve, rule, error);
}

const Method momentum_method =
    STEPPER_METHOD("momentum", "gradient descent with a heavy ball", create);
