/* The one owner of "converged". A method or a stopping rule only proposes that the fit is done. The
 * family's test then examines the point on all rows, and where it fails takes the next steps
 * itself. A robust loss's scale must have settled too. */
#include "fit/stop/stop.h"

#include "fit/loss_scale.h"

enum {
    MOST_CORRECTIONS = 1000, /* beyond the backstop */
    MOST_RESCALINGS = 300,   /* where most rows fit exactly, the scale shrinks until rounding */
    SOLVER_EPOCH = 16 /* updates before a solver's first rescaling, which costs it its history */
};
/* The digits of a double: past this, a method is asked for all that rounding allows. */
static const double MOST_EXTRA_DIGITS = 16;
/* What "converged" means after --tol-grad and its like, where no --tol is given. */
static const double CONFIRMED_TOL = 1e-6;

void verdict_register(Fit *fit) {
    /* Run files of format 1 have none of these. */
    state_integer(&fit->state, "run/certifying", &fit->evidence.corrections);
    state_allow_missing(&fit->state);
    state_integer(&fit->state, "run/rescalings", &fit->evidence.rescalings);
    state_allow_missing(&fit->state);
    state_real(&fit->state, "run/extra_digits", &fit->evidence.extra_digits);
    state_allow_missing(&fit->state);
}

/* Whether count is first, 2 * first, 4 * first or so on. */
static bool is_doubling(int64_t count, int64_t first) {
    int64_t times = first > 0 && count % first == 0 ? count / first : 0;
    return times > 0 && (times & (times - 1)) == 0;
}

/* Under constraints, the wrapper tests the KKT conditions in its place. */
static bool has_test(const Problem *problem) {
    return problem->plan->family->certify && !problem->settings.constraints.count;
}

/* A rate that was set is under study, so a fit that fails by it is not rescued. */
static bool calls_for_test(const Fit *fit, const Step *step) {
    const Problem *problem = fit->problem;
    if (!has_test(problem) || fit->budget.batches || fit->solver.precision != ELEMENT_F64)
        return false;
    bool rescues = problem->plan->rate == RATE_SEARCHED;
    if (step->verdict != VERDICT_CONTINUE)
        return step->verdict == VERDICT_CONVERGED || (step->verdict == VERDICT_STALLED && rescues);
    return rescues && !fit_is_wrapped(fit) &&
           (is_doubling(step->update, problem->certify_after) ||
            (!fit->budget.is_planned && step->update >= fit->budget.most_updates));
}

/* A method that was asked for more digits judges them by itself, and would often overshoot. */
static void propose_early(const Fit *fit, Step *step) {
    const Problem *problem = fit->problem;
    const Family *family = problem->plan->family;
    if (family->looks_done && fit->evidence.extra_digits > 0 && step->gradient &&
        step->verdict == VERDICT_CONTINUE &&
        family->looks_done(problem, fit->solver.minimizer.solve.x, step))
        step->verdict = VERDICT_CONVERGED;
}

/* Asks the method for as many more digits as the test lacked, with a margin of half a digit, and
 * for twice as many each time. A bound that is far off says little, so it counts for at most 3. */
static void tighten(Evidence *evidence, double shortfall) {
    evidence->extra_digits += fmax(fmin(log10(3 * shortfall), 3), evidence->extra_digits);
}

/* `step` is the method's, or else a blank one that counts as unmoved. */
static bool test_point(Fit *fit, Step *step, Error *error) {
    Problem *problem = fit->problem;
    Evidence *evidence = &fit->evidence;
    bool loose = problem->settings.tol > 0 && evidence->extra_digits < MOST_EXTRA_DIGITS;
    Step test = *step;
    test.proposal = step->verdict;
    test.corrections = evidence->corrections;
    test.may_go_on =
        !evidence->corrections && !fit_is_wrapped(fit) && step->update < fit->budget.most_updates &&
        (step->verdict == VERDICT_CONVERGED ? loose : step->verdict == VERDICT_CONTINUE);
    test.verdict = VERDICT_CONTINUE;
    test.unmoved = false;
    if (!problem->plan->family->certify(problem, fit->solver.minimizer.solve.x, &test, error))
        return false;
    if (test.unmoved && test.verdict == VERDICT_CONTINUE && test.proposal == VERDICT_CONVERGED)
        tighten(evidence, test.shortfall);
    if (!test.unmoved) {
        evidence->corrections++;
        test.gradient_norm = test.step_norm = test.rate = NAN; /* those were the method's */
        *step = test;
    }
    if (test.unmoved && !fit_value_lags(fit) && isfinite(test.value))
        fit->progress.value = step->value = test.value;
    step->verdict = test.verdict;
    step->reason = test.reason;
    evidence->passed = test.verdict == VERDICT_CONVERGED;
    return true;
}

/* Tells whether J has changed. Losses from before cannot be compared with those to come. */
static bool rescale(Fit *fit, bool *changed, Error *error) {
    double change = 0;
    Pool pool = {0};
    double *x = pool_object(&pool, fit->problem->objective->size * sizeof *x, error);
    if (x)
        fit_point(fit, false, x);
    bool sound = comm_agree(fit->problem->context->comm, error) &&
                 loss_scale_update(fit->problem, x, &change, error);
    pool_release(&pool);
    *changed = change != 0;
    if (*changed) {
        fit->epoch.previous_value = NAN;
        fit->evidence.objective_changes++;
    }
    return sound && (!*changed || patience_rescore(fit, error));
}

bool verdict_first_scale(Fit *fit, Error *error) {
    bool changed;
    return !loss_scale_is_estimated(fit->problem) || rescale(fit, &changed, error);
}

/* The scale follows the fit after epochs 1, 2, 4 and so on, and whenever the fit has converged. A
 * solver starts afresh on the new J, but --starts is not repeated. */
static bool follow_scale(Fit *fit, Step *step, Error *error) {
    Evidence *evidence = &fit->evidence;
    if (!loss_scale_is_estimated(fit->problem))
        return true;
    bool solves = !fit->budget.batches && !fit_value_lags(fit), changed = false;
    bool due = step->verdict == VERDICT_CONTINUE && !step->unmoved && !evidence->corrections &&
               !fit_is_wrapped(fit) && 2 * step->update <= fit->budget.most_updates &&
               is_doubling(step->update, solves ? SOLVER_EPOCH : fit->budget.epoch_updates);
    bool converged = step->verdict == VERDICT_CONVERGED && evidence->rescalings < MOST_RESCALINGS;
    if ((due || converged) && !rescale(fit, &changed, error))
        return false;
    if (!changed)
        return true;
    evidence->rescalings += converged;
    evidence->corrections = fit->problem->settings.starts > 1 && has_test(fit->problem);
    fit->progress.started = evidence->corrections || !(solves || converged);
    step->verdict = VERDICT_CONTINUE;
    return true;
}

bool verdict_step(Fit *fit, Step *step, Error *error) {
    const Evidence *evidence = &fit->evidence;
    Solver *solver = &fit->solver;
    if (evidence->extra_digits > 0)
        solver->minimizer.solve.tol =
            real_or(fit->problem->settings.tol, 0) * pow(10, -evidence->extra_digits);
    bool corrects = evidence->corrections && has_test(fit->problem);
    step->unmoved = corrects;
    if (!corrects && !minimizer_step(&solver->minimizer, step, error))
        return false;
    propose_early(fit, step);
    return (!(corrects || calls_for_test(fit, step)) || test_point(fit, step, error)) &&
           follow_scale(fit, step, error);
}

bool verdict_is_at_limit(const Fit *fit) {
    int64_t corrections = fit->evidence.corrections;
    bool overtime = !fit->budget.is_planned && corrections > 0 && corrections < MOST_CORRECTIONS;
    return fit->progress.updates >= fit->budget.most_updates && !overtime;
}

bool verdict_confirm(Fit *fit, const double *x, Error *error) {
    Problem *problem = fit->problem;
    bool is_latest = !fit_has_best(fit) || fit->best.update == fit->progress.updates;
    /* For a plain function, the user's own rule is what convergence means. */
    bool stands = fit->evidence.passed || !has_test(problem) || !problem->data;
    if (fit->status != FIT_CONVERGED || (stands && is_latest && !fit->budget.batches))
        return true;
    Step test = {.proposal = VERDICT_CONVERGED, .value = NAN};
    if (has_test(problem)) {
        Pool pool = {0};
        double *copy = pool_copy(&pool, x, problem->objective->size, sizeof *x);
        double tol = problem->settings.tol;
        Tally tally = objective_tally(problem->objective);
        problem->settings.tol = real_or(tol, CONFIRMED_TOL);
        problem_use_all_rows(problem);
        pool_ok(&pool, error);
        if (comm_agree(problem->context->comm, error))
            problem->plan->family->certify(problem, copy, &test, error);
        problem->settings.tol = tol;
        objective_restore_tally(problem->objective, tally);
        pool_release(&pool);
    }
    if (!test.unmoved || test.verdict != VERDICT_CONVERGED)
        fit->status = FIT_FINISHED;
    return !error_is_set(error);
}
