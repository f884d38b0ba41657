/* An active-set method. With the parameters that rest at 0 or a bound held there, the model is a
 * plain quadratic in the rest. A round runs conjugate gradients on those, and projects the step
 * back into their orthant and bounds (More and Toraldo, 1991). Held parameters are released only
 * when the free ones have less to offer (Dostal's proportioning, 1997). */
#include "optim/quasi_newton/subproblem.h"

#include "optim/linalg/vector.h"
#include "optim/step/bounds.h"

#include <float.h>

struct Subproblem {
    const Objective *objective;
    const ModelMatrix *matrix;
    double *z, *gradient; /* where the search stands, and the quadratic's gradient there */
    double *slope;        /* of the whole model, within the orthant */
    double *free;         /* 1, or 0 for a parameter that is held */
    double *low, *high;   /* the orthant and the bounds together */
    double *direction, *residual, *axis, *product;
    double products_left;
};

Subproblem *subproblem_create(const Objective *objective, size_t most, const ModelMatrix *matrix,
                              Pool *pool) {
    Subproblem *self = POOL_NEW(pool, Subproblem, 1);
    if (!self)
        return NULL;
    *self = (Subproblem){objective, matrix, .z = NULL};
    double **arrays[] = {&self->slope,     &self->free,     &self->low,  &self->high,
                         &self->direction, &self->residual, &self->axis, &self->product};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        *arrays[i] = POOL_NEW(pool, double, most);
    return self;
}

static void multiply(Subproblem *self, const double *vector) {
    self->matrix->multiply(self->matrix->context, vector, self->product);
    self->products_left--;
}

static bool is_active(const Subproblem *self, size_t i) {
    return self->z[i] == self->low[i] || self->z[i] == self->high[i];
}

/* Gives the squared size of the model's slope, which is 0 at its minimum. */
static double choose_active_set(Subproblem *self) {
    const Objective *objective = self->objective;
    double within = 0, leaving = 0;
    for (size_t i = 0; i < objective->size; i++) {
        double z = self->z[i], slope = bounds_slope(objective, i, z, self->gradient[i]);
        bool kinked = l1_weight(objective, i) > 0, positive = z > 0 || (z == 0 && slope < 0);
        self->low[i] = bounds_clamp(objective, i, kinked && positive ? 0 : -INFINITY);
        self->high[i] = bounds_clamp(objective, i, kinked && !positive ? 0 : INFINITY);
        self->slope[i] = slope;

        *(is_active(self, i) ? &leaving : &within) += slope / self->matrix->diagonal[i] * slope;
    }
    for (size_t i = 0; i < objective->size; i++)
        self->free[i] = !is_active(self, i) || (self->slope[i] != 0 && leaving >= within);
    return within + leaving;
}

/* Leaves the preconditioned residual in `product`, and gives the residual's squared size. */
static double precondition(Subproblem *self) {
    size_t size = self->objective->size;
    vector_multiply(size, self->residual, self->free, self->residual);
    self->matrix->precondition(self->matrix->context, self->residual, self->product);
    vector_multiply(size, self->product, self->free, self->product);
    return vector_dot(size, self->residual, self->product);
}

/* The length at which the direction first reaches a 0 or bound that it does not start on. */
static double first_breakpoint(const Subproblem *self, bool *leaves) {
    double length = INFINITY;
    *leaves = false;
    for (size_t i = 0; i < self->objective->size; i++) {
        double move = self->direction[i];
        double room = (move > 0 ? self->high[i] : self->low[i]) - self->z[i];
        if (fabs(move) <= fabs(room))
            continue;
        *leaves = true;
        length = room == 0 ? length : fmin(length, room / move);
    }
    return length;
}

/* Stops early once the step has left the orthant and its gains have dwindled. */
static void conjugate_gradients(Subproblem *self, double accuracy) {
    size_t size = self->objective->size;
    vector_zero(size, self->direction);
    vector_zero(size, self->axis);
    vector_scale(size, -1, self->slope, self->residual);
    double left = precondition(self), enough = accuracy * left, carried = 0, best_gain = 0;
    for (size_t round = 0; left > 0 && round < 4 * size; round++) {
        vector_add(size, self->product, carried, self->axis, self->axis);
        multiply(self, self->axis);
        double length = left / vector_dot(size, self->axis, self->product), gain = length * left;
        if (!(length > 0 && isfinite(length)))
            return;
        vector_add(size, self->direction, length, self->axis, self->direction);
        vector_add(size, self->residual, -length, self->product, self->residual);
        double before = left;
        left = precondition(self);
        carried = left / before;
        best_gain = fmax(best_gain, gain);
        bool leaves = false;
        if (gain < 0.05 * best_gain)
            first_breakpoint(self, &leaves);
        if (leaves || left <= enough || self->products_left <= 0)
            return;
    }
}

/* Moves that far along the direction, projected, if the model falls. Gives the fall, or 0. */
static double try_length(Subproblem *self, double length) {
    size_t size = self->objective->size;
    double *moved = self->residual, *move = self->axis;
    for (size_t i = 0; i < size; i++) {
        double z = self->z[i] + length * self->direction[i];
        moved[i] = z < self->low[i] ? self->low[i] : z > self->high[i] ? self->high[i] : z;
        move[i] = moved[i] - self->z[i];
    }
    multiply(self, move);
    double promise = -vector_dot(size, self->slope, move);
    double fall = promise - vector_dot(size, move, self->product) / 2;
    if (!(promise > 0 && fall > 0.01 * promise))
        return 0;
    vector_copy(size, moved, self->z);
    vector_add(size, self->gradient, 1, self->product, self->gradient);
    return fall;
}

/* Holds the parameters that were let go but would move out of the orthant. Tells whether there were
 * any.
 */
static bool hold_outward_moves(Subproblem *self) {
    bool any = false;
    for (size_t i = 0; i < self->objective->size; i++)
        if (is_active(self, i) && self->direction[i] * self->slope[i] > 0) {
            self->free[i] = 0;
            any = true;
        }
    return any;
}

static double minimise_free(Subproblem *self, double accuracy) {
    double fall;
    do {
        conjugate_gradients(self, accuracy);
        fall = try_length(self, 1);
    } while (fall == 0 && self->products_left > 0 && hold_outward_moves(self));
    bool leaves;
    double edge = first_breakpoint(self, &leaves) * (1 + 1e-12), length = 1;
    while (fall == 0 && leaves && length > 1e-12) {
        length = length > edge && (length < 0.02 || length < 3 * edge) ? edge : length / 3;
        fall = try_length(self, length);
    }
    return fall;
}

/* The squared size of the slope that is left by rounding the point and its gradient. */
static double rounding_floor(const Subproblem *self) {
    double floor = 0;
    for (size_t i = 0; i < self->objective->size; i++) {
        double diagonal = self->matrix->diagonal[i];
        double grain = DBL_EPSILON *
                       (fabs(self->gradient[i]) + self->matrix->fit * diagonal * fabs(self->z[i]));
        floor += is_active(self, i) ? 0 : grain / diagonal * grain;
    }
    return floor;
}

ModelFall subproblem_solve(Subproblem *self, Point *point) {
    size_t size = self->objective->size;
    self->z = point->x;
    self->gradient = point->gradient;
    /* A small model is solved closely, since that costs little beside an evaluation of J. */
    self->products_left = 30 + 1e6 / (double)(size + 100);
    double left = choose_active_set(self), total = 0;
    double enough = left * fmin(pow(1e-5 * (double)size, 2), 1e-2);
    while (left > enough && self->products_left > 0) {
        double fall = minimise_free(self, enough / left / 4);
        if (fall == 0)
            break;
        total += fall;
        left = choose_active_set(self);
        if (left <= rounding_floor(self))
            break;
    }
    return (ModelFall){total, left / self->matrix->fit / 2};
}
