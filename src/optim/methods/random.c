/* Differences along Gaussian directions (Nesterov and Spokoiny, "Random gradient-free minimization
 * of convex functions", 2017). */
#include "optim/zeroth/directions.h"

#include "core/random.h"

static void *create(const Solve *solve, Error *error) {
    return directions_create(solve, "random", random_normal, error);
}

const Method random_method = {.name = "random",
                              .summary = "differences along random directions; for noisy values",
                              .order = 0,
                              .traits = METHOD_BATCHES,
                              .create = create,
                              .start = directions_start,
                              .step = directions_step};
