#include "optim/nested.h"

bool nested_create(Nested *self, const Solve *outer, const char *wrapper, const Method *method,
                   Objective *objective, State *state, Error *error) {
    *self = (Nested){.solve = *outer, .outer = outer};
    self->solve.method = method;
    self->solve.objective = objective;
    self->solve.state = state;
    state_integer(state, state_name(outer, wrapper, "inner_steps"), &self->steps);
    state_real(state, state_name(outer, wrapper, "inner_value"), &self->value);
    if (pool_ok(outer->pool, error) && method_suits(method, objective, error))
        self->solver = method->create(&self->solve, error);
    return self->solver;
}

bool nested_start(Nested *self, Error *error) {
    self->solve.tol = self->outer->tol;
    self->steps = 0;
    self->value = NAN;
    return self->solve.method->start(self->solver, error);
}

bool nested_step(Nested *self, double schedule, Step *step, Error *error) {
    const Settings *settings = self->solve.settings;
    bool batched = self->solve.objective->batched;
    self->solve.tol = self->outer->tol;
    *step = (Step){.update = ++self->steps,
                   .schedule = schedule,
                   .measure = !batched,
                   .value = NAN,
                   .gradient_norm = NAN,
                   .step_norm = NAN,
                   .rate = NAN};
    if (!self->solve.method->step(self->solver, step, error))
        return false;
    if (step->unmoved && isnan(step->value))
        step->value = self->value;
    double change = fabs(step->value - self->value);
    self->value = step->value;
    if (!batched && step->verdict == VERDICT_CONTINUE &&
        (step->gradient_norm <= settings->tol_grad ||
         (change > 0 && change <= settings->tol_loss) ||
         (step->step_norm > 0 && step->step_norm <= settings->tol_step))) {
        step->verdict = VERDICT_CONVERGED;
        step->reason = "it met --tol-grad, --tol-step or --tol-loss";
    }
    return true;
}
