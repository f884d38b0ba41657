/* The loss of one output z with target y, and its first two derivatives by z. The caller supplies
 * exponentials and logarithms, since the processor takes those of whole arrays at once. */
#ifndef SCREE_KERNEL_LOSS_FORMULAS_H
#define SCREE_KERNEL_LOSS_FORMULAS_H

#include "kernel/portable.h"

#include <math.h>
#include <stdbool.h>

typedef struct {
    double value, slope, bend;
} LossTerm;

PORTABLE LossTerm squared_term(double residual) {
    LossTerm term = {residual * residual, 2 * residual, 2};
    return term;
}

/* What a robust loss's scale is multiplied by, for an output's ratio and a row's weight. */
PORTABLE double scale_stretch(double ratio, double scale_weight, double weight) {
    return ratio * (scale_weight > 0 && weight > 0 ? sqrt(scale_weight / weight) : 1);
}

PORTABLE LossTerm huber_term(double residual, double scale, bool exact) {
    double size = fabs(residual), clipped = size > scale ? scale : size;
    double tail_bend = exact ? 0 : 2 * scale;
    LossTerm term = {clipped * (2 * size - clipped), 2 * copysign(clipped, residual),
                     size > scale ? tail_bend / size : 2};
    return term;
}

/* The loss is scale^2 * log1p(value). */
PORTABLE LossTerm cauchy_term(double residual, double scale, bool exact) {
    double ratio = residual * residual / (scale * scale), damping = 1 / (1 + ratio);
    LossTerm term = {ratio, 2 * residual * damping,
                     2 * damping * (1 + (double)exact * 2 * (damping - 1))};
    return term;
}

PORTABLE LossTerm poisson_term(double z, double y, double exp_z) {
    LossTerm term = {exp_z - y * z, exp_z - y, exp_z};
    return term;
}

/* Written in odds = exp(-|z|), which neither overflows nor loses the smaller probability. */
PORTABLE LossTerm logistic_term(double z, double y, double odds, double log1p_odds) {
    double larger = 1 / (1 + odds), smaller = odds * larger;
    double sign = copysign(1.0, z), miss = (1 + sign) / 2 - y;
    LossTerm term = {log1p_odds + miss * z, miss - sign * smaller, smaller * larger};
    return term;
}

#endif
