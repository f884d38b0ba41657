#include "train/second_opinion.h"

#include "optim/bounds.h"
#include "optim/vector.h"
#include "train/trial.h"

enum { MOST_DENSE = 2000, MOST_FOR_HESSIAN = 200 }; /* parameters */
enum { DENSE_STEPS = 8, LBFGS_STEPS = 50, MOST_RETREATS = 30 };

static const double NEGLIGIBLE_FLOPS = 1e8, ROW_FLOPS = 300; /* for the loss and the loop */
/* A fall that refutes the verdict, as a share of J, for methods with and without gradients. */
static const double CLEAR_FALL = 1e-7, CLEAR_FALL_OF_VALUES_ALONE = 1e-6;
/* Where the minimum is 0, J counts as no less than this share of its first value. */
static const double LEAST_SIZE = 1e-5;

/* Otherwise the user chose when to stop, or the method has the best curvature that there is. */
static bool is_open_to_doubt(const Problem *problem, const Conclusion *conclusion) {
    const Settings *settings = &problem->settings;
    return conclusion->verdict == VERDICT_CONVERGED && !problem_is_batched(problem) &&
           isnan(settings->lr) && isnan(settings->tol_grad) && isnan(settings->tol_step) &&
           isnan(settings->tol_loss) && settings->constraints.count == 0 &&
           !(problem->method->needs & OFFERS_GAUSS_NEWTON);
}

static bool can_afford_matrix(const Problem *problem) {
    const Objective *objective = problem->objective;
    double rows = (double)objective->rows, size = (double)objective->size;
    double pass = rows * (problem->model->flops_per_row + ROW_FLOPS);
    double matrix = (4 * rows * (double)problem->model->loss.outputs + 10 * size) * size * size;
    return 4 * pass + matrix <= NEGLIGIBLE_FLOPS + objective->passes * pass / 4;
}

/* NULL if none is worth asking. */
static const char *choose_judge(const Problem *problem, bool suspicious) {
    const Objective *objective = problem->objective;
    if (objective->offers & OFFERS_GAUSS_NEWTON && objective->size <= MOST_DENSE &&
        (suspicious || can_afford_matrix(problem)))
        return "gauss-newton";
    if (suspicious || problem->method->order != 1)
        return NULL;
    return !problem->data && objective->offers & OFFERS_HESSIAN &&
                   objective->size <= MOST_FOR_HESSIAN
               ? "newton"
               : "lbfgs";
}

/* Gives the fall in J that the judge finds, or 0 unless that is clear. */
static bool find_fall(Problem *problem, const Conclusion *conclusion, const Method *judge,
                      Pool *pool, double *fall, Error *error) {
    size_t size = problem->objective->size;
    double share = fmax(problem->method->order ? CLEAR_FALL : CLEAR_FALL_OF_VALUES_ALONE,
                        1000 * real_or(problem->settings.tol, 0));
    Trial trial = {judge, 0, share / 100, judge->traits & METHOD_DENSE ? DENSE_STEPS : LBFGS_STEPS};
    double *x = pool_copy(pool, conclusion->x, size, sizeof *x), value, first_value;
    pool_ok(pool, error);
    if (!comm_agree(problem->context->comm, error) || !trial_solve(problem, trial, x, error) ||
        !problem_value(problem, x, &value, error))
        return false;
    double clear = share * fabs(conclusion->value);
    for (int retreat = 0; retreat < MOST_RETREATS && value > conclusion->value + clear; retreat++) {
        vector_add(size, x, -1, conclusion->x, x); /* it went too far past a kink of --l1 */
        bounds_move(problem->objective, conclusion->x, 0.25, x, x);
        if (!problem_value(problem, x, &value, error))
            return false;
    }
    if (!(conclusion->value - value > clear))
        return true;
    units_to_solver(&problem->units, size, problem->start, x);
    bounds_project(problem->objective, x);
    if (!problem_value(problem, x, &first_value, error))
        return false;
    if (conclusion->value - value > share * LEAST_SIZE * fabs(first_value))
        *fall = conclusion->value - value;
    return true;
}

bool second_opinion(Problem *problem, Conclusion *conclusion, bool suspicious, Error *error) {
    if (!is_open_to_doubt(problem, conclusion))
        return true;
    const char *judge = choose_judge(problem, suspicious);
    if (!judge && suspicious) {
        conclusion->verdict = VERDICT_STALLED;
        conclusion->reason = "it came to rest, but the columns are too nearly collinear to tell "
                             "whether at the minimum; centre them";
    }
    if (!judge)
        return true;
    Pool pool = {0};
    Error trouble = {0}; /* a judge that cannot work here is no fault of the run */
    double fall = 0;
    find_fall(problem, conclusion, method_find(judge), &pool, &fall, &trouble);
    pool_release(&pool);
    if (trouble.status == SCREE_INTERRUPTED) {
        *error = trouble;
        return false;
    }
    if (fall > 0) {
        Pool *lasting = problem->context->pool;
        conclusion->verdict = VERDICT_STALLED;
        conclusion->reason = pool_format(
            lasting,
            "it came to rest at least %.2g above the minimum, as happens where parameters are "
            "nearly collinear; %s",
            fall,
            problem->objective->l1 ? "add --l2, or centre the columns"
                                   : pool_format(lasting, "use --optimizer %s", judge));
    }
    return true;
}
