#include "optim/zeroth/gains.h"

static const double SIGNAL_TO_NOISE = 100; /* wanted of a second difference */
static const double LEAST_LEVEL = 1e-6, MOST_LEVEL = 10, LEAST_RATE = 0.125;
static const double LEAST_DRIFT = 1e-9;

/* The closest probes whose differences stand clear of the noise. Closer ones have less bias. */
static double level_for_noise(const Gains *gains) {
    double level = sqrt(SIGNAL_TO_NOISE * sqrt(gains->variance) / gains->curvature);
    return fmin(fmax(level, LEAST_LEVEL), MOST_LEVEL);
}

Gains gains_start(double noise, double effect) {
    Gains gains = {.level = 0.1,
                   .rate = 1,
                   .curvature = effect,
                   .variance = noise * noise,
                   .earlier_value = INFINITY};
    if (effect > 0)
        gains.level = fmax(level_for_noise(&gains), 0.3);
    return gains;
}

void gains_observe(Gains *gains, double curvature, double noise_sample) {
    /* A rise counts at once, since too long a step costs more than too short a one. */
    if (isfinite(curvature))
        gains->curvature = fmax(0.8 * gains->curvature + 0.2 * curvature, curvature / 2);
    if (isfinite(noise_sample * noise_sample))
        gains->variance = 0.8 * gains->variance + 0.2 * noise_sample * noise_sample;
}

/* About the time in which the descent forgets where it was. */
bool gains_stage_is_over(const Gains *gains, size_t size) {
    return gains->stage.rounds >= fmax((double)size, 10) / fmin(gains->rate, 1);
}

StageOutcome gains_end_stage(Gains *gains, double drift, double largest_rate, double tol) {
    double rounds = gains->stage.rounds, value = gains->stage.values / rounds;
    double chance = 3 * sqrt(gains->variance / rounds) + fmax(tol / 100, 1e-14) * fabs(value);
    bool moved = drift > LEAST_DRIFT * LEAST_DRIFT;
    bool fell = moved && value < gains->earlier_value - chance;
    /* The squared moves of a random walk add up to its squared drift. */
    bool drifted = moved && drift > 2 * gains->stage.path && (fell || tol == 0);
    gains->earlier_value = value;
    gains->stage.rounds = gains->stage.values = gains->stage.path = 0;

    double wanted = level_for_noise(gains), level = gains->level;
    if (wanted > 2 * level)
        gains->level = 2 * level;
    if (drifted)
        gains->rate = fmin(2 * gains->rate, largest_rate);
    if (drifted || fell)
        return STAGE_GAINED;
    if (wanted < level / 2)
        gains->level = fmax(wanted, level / 30);
    else if (moved && gains->rate > LEAST_RATE)
        gains->rate /= 2;
    else
        return STAGE_SPENT;
    return STAGE_RESTED;
}
