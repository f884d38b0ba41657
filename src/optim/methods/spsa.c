/* Simultaneous perturbation (Spall, "Multivariate stochastic approximation using a simultaneous
 * perturbation gradient approximation", 1992): each direction moves every parameter by +-1 width.
 * The gains are measured as the run goes, in place of Spall's fixed sequences. */
#include "optim/zeroth/directions.h"

#include "core/random.h"

static double random_sign(uint64_t key, uint64_t index) {
    return random_bits(key, index) >> 63 ? 1 : -1;
}

static void *create(const Solve *solve, Error *error) {
    return directions_create(solve, "spsa", random_sign, error);
}

const Method spsa_method = {.name = "spsa",
                            .summary = "simultaneous perturbation; for noisy values",
                            .order = 0,
                            .traits = METHOD_BATCHES,
                            .create = create,
                            .start = directions_start,
                            .step = directions_step};
