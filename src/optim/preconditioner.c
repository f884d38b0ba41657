#include "optim/preconditioner.h"

#include "optim/vector.h"

void preconditioner_register(Preconditioner *self, const Solve *solve, const char *method) {
    Objective *objective = solve->objective;
    *self = (Preconditioner){objective, .offered = objective->offers & OFFERS_PRECONDITIONER};
    if (!self->offered)
        return;
    State *state = solve->state;
    self->built_x =
        state_add(state, state_name(solve, method, "estimate/x"), ELEMENT_F64, objective->size);
    state_real(state, state_name(solve, method, "estimate/passes"), &self->passes);
    state_real(state, state_name(solve, method, "estimate/built_at"), &self->built_at);
    state_real(state, state_name(solve, method, "estimate/lasts_until"), &self->lasts_until);
}

void preconditioner_start(Preconditioner *self) {
    self->passes = 1;
    self->lasts_until = 0;
}

bool preconditioner_is_stale(const Preconditioner *self) {
    return self->offered && self->passes >= self->lasts_until;
}

bool preconditioner_refresh(Preconditioner *self, const double *x, Error *error) {
    Objective *objective = self->objective;
    bool stale = preconditioner_is_stale(self);
    if (!self->offered || (self->built && !stale))
        return true;
    if (stale) {
        vector_copy(objective->size, x, self->built_x);
        self->built_at = self->passes;
    }
    Tally tally = objective_tally(objective);
    self->built = objective->ops->estimate_curvature(objective, self->built_x, self->built_at,
                                                     &self->lasts_until, error);
    if (!stale)
        objective_restore_tally(objective, tally);
    return self->built;
}

void preconditioner_apply(const Preconditioner *self, const double *in, double *out) {
    if (self->offered)
        self->objective->ops->precondition(self->objective, in, out);
    else
        vector_copy(self->objective->size, in, out);
}
