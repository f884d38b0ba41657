/* A first-order update rule with its running averages. All is local. */
#ifndef SCREE_OPTIM_RULES_UPDATER_H
#define SCREE_OPTIM_RULES_UPDATER_H

#include "kernel/update.h"
#include "optim/method.h"

/* kernel/update.h gives the formula. A gain of 0 means that the rule has no such average. */
typedef struct {
    const char *name;
    double mean_decay, mean_gain;
    bool looks_ahead; /* steps along gradient + mean_decay * mean, and not along the mean */
    double square_decay, square_gain, epsilon;
    bool debiases; /* corrects both averages for their start at 0 */
    double weight_decay;
    double batch_rate; /* on mini-batches, as a multiple of calibration_rate */
} Rule;

static inline bool rule_has_mean(const Rule *rule) {
    return rule->mean_gain > 0;
}

static inline bool rule_has_squares(const Rule *rule) {
    return rule->square_gain > 0;
}

typedef struct {
    const Objective *objective;
    Rule rule;
    Element real; /* of x and the averages */
    UpdateKernel kernel;
    UpdateArrays arrays;
    UpdateFactors factors;
    double shrink;
    double unit_mean, unit_squares; /* what the averages would be, had every gradient been 1 */
} Updater;

/* Failures show in pool_ok. */
void updater_register(Updater *self, const Solve *solve, Rule rule, Element real);
/* Forgets the averages, and projects x into the bounds. */
void updater_start(Updater *self);
void updater_forget_mean(Updater *self);

/* Once before each update. `decay_share` multiplies the rule's weight decay. */
void updater_prepare(Updater *self, double rate, double decay_share);
/* A Descent.apply, whose context is the Updater. */
double updater_apply(void *context, size_t begin, size_t end, GradientSum gradient);

#endif
