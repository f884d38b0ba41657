/* Minimises the model whose matrix is M, with the l1 term and the bounds, where C is singular or
 * nearly so. It sweeps over the coordinates (Friedman, Hastie and Tibshirani, 2010), and carries
 * momentum from one sweep to the next for as long as the model falls (O'Donoghue and Candes, 2015).
 * The bias is that of the shifted columns, which leaves it all but independent of the weights. */
#include "core/sizes.h"
#include "objective/linear/estimate.h"
#include "optim/bounds.h"
#include "optim/proximal.h"
#include "optim/vector.h"

enum { BAND = 8 };
static const double ACCURACY = 3e-3; /* the share of the squared slope that may be left */
static const double MOST_WORK = 1e9; /* entries of C to visit, so that signals get their turn */

/* A move from the start, and the change that it makes to the gradient, which is in C's units. */
typedef struct {
    double *move, *change;
} Place;

/* One output's share of the model. */
typedef struct {
    const Objective *objective;
    size_t order, first_weight, features;
    const size_t *covered;
    const double *scale;
    RowMatrix matrix;
    double *start, *gradient;
} Sweeps;

static double diagonal_of(const Sweeps *self, size_t i) {
    return real_get(self->matrix.x, self->matrix.type, i * self->order + i);
}

/* The move that is best for coordinate i, given its move and its gradient's change so far. */
static double best_move(const Sweeps *self, size_t i, double now, double change) {
    double reach = self->scale[i] / diagonal_of(self, i);
    double move = now - reach * (self->gradient[i] + change);
    if (i == self->features)
        return move;
    size_t parameter = self->first_weight + self->covered[i];
    double pull = reach * self->scale[i] * l1_weight(self->objective, parameter);
    double free = self->start[i] + move;
    move = free > pull ? move - pull : free < -pull ? move + pull : -self->start[i];
    double allowed = bounds_clamp(self->objective, parameter, self->start[i] + move);
    return allowed == self->start[i] + move ? move : allowed - self->start[i];
}

/* Coordinates go in bands, as the rows of a band stream from memory faster than one by one. */
static void sweep_band(const Sweeps *self, Place place, size_t first, size_t count) {
    double steps[BAND], changes[BAND];
    size_t low = count, high = 0;
    RowMatrix rows = self->matrix;
    vector_copy(count, place.change + first, changes);
    for (size_t i = 0; i < count; i++) {
        size_t at = first + i;
        double move = best_move(self, at, place.move[at], changes[i]);
        steps[i] = (move - place.move[at]) / self->scale[at];
        if (steps[i] == 0)
            continue;
        place.move[at] = move;
        low = size_min(low, i);
        high = i + 1;
        for (size_t j = high; j < count; j++)
            changes[j] += steps[i] * real_get(rows.x, rows.type, at * self->order + first + j);
    }
    if (high == 0)
        return;
    rows.count = high - low;
    rows.x = element_at(rows.x, rows.type, (first + low) * self->order);
    rows.ahead = (uintptr_t)rows.x;
    row_products()->backward(&rows, 1, steps + low, place.change);
}

static void sweep(const Sweeps *self, Place place) {
    for (size_t first = 0; first < self->order; first += BAND)
        sweep_band(self, place, first, size_min(BAND, self->order - first));
}

/* How far the model has fallen, and what its coordinates still promise, each by itself. */
static ModelFall assess(const Sweeps *self, Place place) {
    ModelFall fall = {0, 0};
    for (size_t i = 0; i < self->order; i++) {
        double move = place.move[i], start = self->start[i];
        double l1 = i < self->features
                        ? l1_weight(self->objective, self->first_weight + self->covered[i])
                        : 0;
        double growth = start * (start + move) > 0 ? (start > 0 ? move : -move)
                                                   : fabs(start + move) - fabs(start);
        fall.reached -=
            move / self->scale[i] * (self->gradient[i] + place.change[i] / 2) + l1 * growth;
        fall.left += pow((best_move(self, i, move, place.change[i]) - move) / self->scale[i], 2) *
                     diagonal_of(self, i) / 2;
    }
    return fall;
}

/* Turns `older` into the place beyond `newer`. */
static void extrapolate(size_t count, double momentum, const double *newer, double *older) {
    for (size_t i = 0; i < count; i++)
        older[i] = newer[i] + momentum * (newer[i] - older[i]);
}

static ModelFall descend(const Sweeps *self, Place *best, Place other) {
    ModelFall fall = assess(self, *best);
    double enough = ACCURACY * fall.left, run = 0;
    double sweeps = MOST_WORK / ((double)self->order * ((double)self->order + 500));
    size_t done = 0;
    for (; (double)done < 10 + sweeps && fall.left > enough; done++) {
        extrapolate(self->order, run / (run + 3), best->move, other.move);
        extrapolate(self->order, run / (run + 3), best->change, other.change);
        sweep(self, other);
        ModelFall reached = assess(self, other);
        if (reached.reached > fall.reached) {
            Place spare = *best;
            *best = other;
            other = spare;
            fall = reached;
            run++;
        } else if (run > 0) {
            run = 0;
        } else {
            break;
        }
    }
    return fall;
}

/* A move that was made to reach a bound lands on it exactly. */
static double moved(const Objective *objective, size_t i, double value, double move) {
    if (objective->lower && move == objective->lower[i] - value)
        return objective->lower[i];
    if (objective->lower && move == objective->upper[i] - value)
        return objective->upper[i];
    return bounds_clamp(objective, i, value + move);
}

static ModelFall minimise_output(const Estimate *self, size_t output, const double *gradient,
                                 double *x) {
    const LinearModel *model = self->model;
    size_t order = self->plan.order, features = estimate_features(self),
           part = self->plan.parts > 1 ? output : 0;
    const double *shift = self->covered_shift + part * order;
    double *room = self->sweeping;
    vector_zero(SWEEPING_VECTORS * order, room);
    Sweeps sweeps = {&self->data->base,
                     order,
                     output * model->base.features,
                     features,
                     self->covered,
                     self->covered_scale + part * order,
                     {order, order, self->plan.real, .x = estimate_matrix(self, part)},
                     room,
                     room + order};
    double bias_slope = model->bias ? gradient[model->weights + output] : 0;
    for (size_t i = 0; i < features; i++) {
        size_t parameter = sweeps.first_weight + self->covered[i];
        sweeps.start[i] = x[parameter];
        sweeps.gradient[i] = (gradient[parameter] - shift[i] * bias_slope) * sweeps.scale[i];
    }
    if (model->bias)
        sweeps.gradient[features] = bias_slope * sweeps.scale[features];
    Place best = {room + 2 * order, room + 3 * order};
    ModelFall fall = descend(&sweeps, &best, (Place){room + 4 * order, room + 5 * order});
    for (size_t i = 0; i < features; i++) {
        size_t parameter = sweeps.first_weight + self->covered[i];
        x[parameter] = moved(sweeps.objective, parameter, x[parameter], best.move[i]);
    }
    if (model->bias)
        x[model->weights + output] += best.move[features] - vector_dot(features, shift, best.move);
    return fall;
}

ModelFall estimate_minimise(const Estimate *self, const double *gradient, double *x) {
    ModelFall total = {0, 0};
    for (size_t output = 0; output < self->model->base.loss.outputs; output++) {
        ModelFall fall = minimise_output(self, output, gradient, x);
        total.reached += fall.reached;
        total.left += fall.left;
    }
    return total;
}
