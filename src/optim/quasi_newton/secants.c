/* The two-loop recursion (Nocedal, 1980), on the free parameters alone. */
#include "optim/quasi_newton/secants.h"

#include "core/sizes.h"
#include "optim/linalg/vector.h"
#include "optim/step/scaling.h"

/* As many pairs are kept as fit in a few megabytes of cache, within the range that Nocedal and
 * Wright advise. */
enum { FEWEST_SECANTS = 8, NUMBERS_IN_CACHE = 1 << 19 };

void secants_register(Secants *self, const Solve *solve, const char *method, const Point *point,
                      const Preconditioner *preconditioner) {
    size_t size = solve->objective->size;
    size_t capacity =
        size_clamp(NUMBERS_IN_CACHE / size_max(size, 1), FEWEST_SECANTS, MOST_SECANTS);
    State *state = solve->state;
    *self = (Secants){size, capacity, .free = free_set_create(solve->objective, point, solve->pool),
                      .scratch = POOL_NEW(solve->pool, double, size)};
    if (preconditioner && preconditioner->estimator)
        self->preconditioner = preconditioner;
    else
        self->scaling = state_add(state, state_name(solve, method, "scaling"), ELEMENT_F64, size);
    self->steps =
        state_add_ring(state, state_name(solve, method, "steps"), capacity, size, &self->count);
    self->changes =
        state_add_ring(state, state_name(solve, method, "changes"), capacity, size, &self->count);
    state_bind(state, state_name(solve, method, "bends"), ELEMENT_F64, capacity, self->curvatures);
    state_integer(state, state_name(solve, method, "pairs"), &self->count);
}

void secants_clear(Secants *self) {
    self->count = 0;
    if (self->scaling)
        scaling_start(self->size, self->scaling);
}

void secants_add(Secants *self, const Point *from, const Point *to) {
    size_t size = self->size, slot = (size_t)self->count % self->capacity;
    double curvature = point_curvature(size, from, to);
    if (!(curvature > 0 && isfinite(1 / curvature) && isfinite(curvature)))
        return;
    double *step = self->steps + slot * size, *change = self->changes + slot * size;
    vector_add(size, to->x, -1, from->x, step);
    vector_add(size, to->gradient, -1, from->gradient, change);
    for (size_t i = 0; self->free.mask && i < size; i++) /* a held parameter is no part of it */
        if (step[i] == 0)
            change[i] = 0;
    self->curvatures[slot] = curvature;
    self->count++;
    if (self->scaling)
        scaling_update(size, step, change, self->scaling);
}

static size_t slot_at(const Secants *self, size_t age) {
    return ((size_t)self->count - 1 - age) % self->capacity;
}

/* A pair's curvature within the free set, or 0 where too little of it lies there. */
static double free_curvature(Secants *self, size_t slot) {
    if (!self->free.mask)
        return self->curvatures[slot];
    vector_multiply(self->size, self->free.mask, self->steps + slot * self->size, self->scratch);
    double curvature = vector_dot(self->size, self->scratch, self->changes + slot * self->size);
    return curvature > 1e-3 * self->curvatures[slot] ? curvature : 0;
}

static void apply_first_matrix(Secants *self, size_t pairs, double *vector) {
    size_t size = self->size;
    if (self->scaling) {
        vector_multiply(size, self->scaling, vector, vector);
        return;
    }
    double fit = 1;
    if (pairs) {
        size_t newest = slot_at(self, 0);
        const double *change = self->changes + newest * size;
        preconditioner_apply(self->preconditioner, change, self->scratch);
        fit = self->curvatures[newest] / vector_dot(size, change, self->scratch);
    }
    preconditioner_apply(self->preconditioner, vector, self->scratch);
    vector_scale(size, fit, self->scratch, vector);
}

static void solve_free(Secants *self, double *direction) {
    size_t size = self->size, pairs = size_min((size_t)self->count, self->capacity);
    double shares[MOST_SECANTS] = {0}, curvatures[MOST_SECANTS];
    vector_scale(size, -1, self->free.point->gradient, direction);
    free_set_keep(&self->free, direction);
    for (size_t age = 0; age < pairs; age++) {
        size_t slot = slot_at(self, age);
        curvatures[age] = free_curvature(self, slot);
        if (curvatures[age] == 0)
            continue;
        shares[age] = vector_dot(size, self->steps + slot * size, direction) / curvatures[age];
        vector_add(size, direction, -shares[age], self->changes + slot * size, direction);
        free_set_keep(&self->free, direction);
    }
    apply_first_matrix(self, pairs, direction);
    free_set_keep(&self->free, direction);
    for (size_t age = pairs; age-- > 0;) {
        size_t slot = slot_at(self, age);
        if (curvatures[age] == 0)
            continue;
        double excess = vector_dot(size, self->changes + slot * size, direction) / curvatures[age];
        vector_add(size, direction, shares[age] - excess, self->steps + slot * size, direction);
        free_set_keep(&self->free, direction);
    }
}

double secants_direction(Secants *self, double *direction) {
    bool has_scale = self->count || self->preconditioner;
    free_set_find(&self->free);
    solve_free(self, direction);
    double gap = -vector_dot(self->size, self->free.point->gradient, direction) / 2;
    if (vector_largest(self->size, direction) == 0 && gap == 0)
        return 0;
    return has_scale && gap >= 0 ? gap : NAN;
}
