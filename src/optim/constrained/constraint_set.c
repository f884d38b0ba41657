#include "optim/constrained/constraint_set.h"

#include "core/random.h"
#include "core/sizes.h"
#include "optim/bounds.h"
#include "optim/vector.h"

#include <math.h>

/* The variables at a point, or with an offset share of 0, their changes along a direction. */
static double *to_variables(const ConstraintSet *set, const double *x, double offset_share,
                            double *values) {
    for (size_t v = 0; v < set->variable_count; v++) {
        const Variable *variable = &set->variables[v];
        values[v] = offset_share * variable->offset;
        for (size_t k = 0; k < variable->count; k++)
            values[v] += variable->factors[k] * x[variable->indices[k]];
    }
    return values;
}

/* The chain rule: from derivatives by the variables to those by x. */
static void add_from_variables(const ConstraintSet *set, const double *derivatives, double *sum) {
    for (size_t v = 0; v < set->variable_count; v++) {
        const Variable *variable = &set->variables[v];
        for (size_t k = 0; k < variable->count; k++)
            sum[variable->indices[k]] += variable->factors[k] * derivatives[v];
    }
}

double constraint_value(const ConstraintSet *set, size_t j, const double *x) {
    return expression_value(set->items[j].expression, to_variables(set, x, 1, set->scratch));
}

double constraint_gradient(const ConstraintSet *set, size_t j, const double *x, double *gradient) {
    double *at = to_variables(set, x, 1, set->scratch), *slopes = at + set->variable_count;
    double value = expression_gradient(set->items[j].expression, at, slopes);
    vector_zero(set->size, gradient);
    add_from_variables(set, slopes, gradient);
    return value;
}

void constraint_add_product(const ConstraintSet *set, size_t j, const double *x,
                            const double *direction, double factor, double *product) {
    if (expression_is_linear(set->items[j].expression))
        return;
    double *at = to_variables(set, x, 1, set->scratch);
    double *along = to_variables(set, direction, 0, at + set->variable_count);
    double *bent = along + set->variable_count;
    vector_zero(set->variable_count, bent);
    expression_add_product(set->items[j].expression, at, along, factor, bent);
    add_from_variables(set, bent, product);
}

double constraint_magnitude(const ConstraintSet *set, const double *x, const double *gradient) {
    double sum = 0;
    for (size_t i = 0; i < set->size; i++)
        sum += fabs(gradient[i] * x[i]);
    return sum;
}

/* A Newton step onto one constraint, or a nudge where it is flat. Tells whether it was met. */
static bool project_onto(const ConstraintSet *set, size_t j, const Objective *objective, double *x,
                         double *gradient, uint64_t key) {
    double excess = constraint_excess(set, j, constraint_gradient(set, j, x, gradient));
    if (fabs(excess) <= 1e-9 * constraint_magnitude(set, x, gradient) + 1e-30)
        return true;
    vector_scale(set->size, excess, gradient, gradient);
    bounds_keep_free(objective, x, gradient, gradient);
    /* Stepping past an inequality gets into a narrow wedge much sooner. */
    double relaxation = set->items[j].equality ? 1 : 1.5;
    double ratio = excess / vector_norm(set->size, gradient);
    if (isfinite(ratio * ratio))
        vector_add(set->size, x, -relaxation * ratio * ratio, gradient, x);
    else
        for (size_t i = 0; i < set->size; i++)
            x[i] += 0.01 * fmax(fabs(x[i]), 1) * random_normal(key, i);
    bounds_project(objective, x);
    return false;
}

/* Cyclic projections (Kaczmarz, 1937; Agmon, 1954). */
bool constraints_restore(const ConstraintSet *set, const Objective *objective, double *x,
                         double *gradient) {
    size_t sweeps = size_clamp(1000000 / (set->size * set->count), 200, 20000);
    for (uint64_t sweep = 0; sweep < sweeps && vector_is_finite(set->size, x); sweep++) {
        size_t met = 0;
        for (size_t j = 0; j < set->count; j++)
            met += project_onto(set, j, objective, x, gradient, random_bits(sweep, j));
        if (met == set->count)
            return true;
    }
    return false;
}
