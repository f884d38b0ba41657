/* The unrolled BFGS formula (Nocedal and Wright, Numerical Optimization, section 7.2):
 *     B = fit * M + sum (y y^T / s.y - a a^T / s.a),    a = the B of the older pairs, times s. */
#include "optim/secant_matrix.h"

#include "core/sizes.h"
#include "optim/vector.h"

SecantMatrix secant_matrix_create(const Secants *secants, Pool *pool) {
    return (SecantMatrix){secants, .images = POOL_NEW(pool, double, MATRIX_SECANTS * secants->size),
                          .diagonal = POOL_NEW(pool, double, secants->size)};
}

void secant_matrix_times(const SecantMatrix *self, const double *in, double *out) {
    const Preconditioner *preconditioner = self->secants->preconditioner;
    size_t size = self->secants->size;
    if (preconditioner) {
        preconditioner->objective->ops->estimate_times(preconditioner->objective, in, out);
        vector_scale(size, self->fit, out, out);
    } else {
        vector_multiply(size, self->diagonal, in, out);
    }
    for (size_t pair = 0; pair < self->pairs; pair++) {
        const double *change = self->changes[pair], *image = self->images + pair * size;
        vector_add(size, out, vector_dot(size, change, in) / self->bends[pair], change, out);
        vector_add(size, out, -vector_dot(size, image, in) / self->image_bends[pair], image, out);
    }
}

void secant_matrix_precondition(const SecantMatrix *self, const double *in, double *out) {
    const Secants *secants = self->secants;
    if (secants->preconditioner)
        preconditioner_apply(secants->preconditioner, in, out);
    else
        vector_multiply(secants->size, secants->scaling, in, out);
}

static void set_first_matrix(SecantMatrix *self) {
    const Secants *secants = self->secants;
    size_t size = secants->size;
    self->fit = 1;
    self->pairs = 0;
    if (!secants->preconditioner) {
        for (size_t i = 0; i < size; i++)
            self->diagonal[i] = 1 / secants->scaling[i];
        return;
    }
    Objective *objective = secants->preconditioner->objective;
    objective->ops->estimate_diagonal(objective, self->diagonal);
    if (secants->count == 0)
        return;
    size_t newest = (size_t)(secants->count - 1) % secants->capacity;
    const double *step = secants->steps + newest * size;
    secant_matrix_times(self, step, self->images);
    double fit = secants->bends[newest] / vector_dot(size, step, self->images);
    self->fit = fit > 0 && isfinite(fit) ? fit : 1;
}

void secant_matrix_update(SecantMatrix *self) {
    const Secants *secants = self->secants;
    size_t size = secants->size, count = (size_t)secants->count;
    set_first_matrix(self);
    for (size_t age = size_min(count, size_min(secants->capacity, MATRIX_SECANTS)); age > 0;
         age--) {
        size_t slot = (count - age) % secants->capacity;
        const double *step = secants->steps + slot * size;
        double *image = self->images + self->pairs * size;
        secant_matrix_times(self, step, image);
        self->changes[self->pairs] = secants->changes + slot * size;
        self->bends[self->pairs] = secants->bends[slot];
        self->image_bends[self->pairs] = vector_dot(size, step, image);
        self->pairs += self->image_bends[self->pairs] > 0;
    }
}
