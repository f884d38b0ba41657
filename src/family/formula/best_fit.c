/* The search sees a sample, and only proposes. Its point is fitted and compared on all rows. */
#include "family/formula/best_fit.h"

#include "family/formula/gather.h"
#include "family/least_squares_certificate.h"
#include "objective/formula_rows.h"
#include "optim/linalg/vector.h"
#include "optim/local_fit.h"
#include "optim/step/bounds.h"

/* Up to this many rows a search costs about as much as reading them, so a good fit gets one too. */
enum { ALWAYS_SEARCHED = 100000 };
/* Parameters: with more, one round of guesses has no hope against a good fit. */
enum { MOST_FOR_BRIEF = 10 };
/* Steps on all rows: to judge the search's point, and to finish it once it is taken. */
enum { JUDGING_STEPS = 20, FINISHING_STEPS = 100 };
/* A fall in J that no mere difference in convergence explains, as a share of J. */
static const double CLEAR_FALL = 1e-7;
/* A start that fits better than a constant was chosen with care. The minimum that it leads to gives
 * way only to one with less than this share of its deviance. */
static const double DECISIVE = 0.5;

/* A share of the deviance that is the rounding of an exact fit. */
static const double NOTHING_LEFT = 1e-24;

static bool may_search(const Problem *problem) {
    const FormulaFit *self = (const FormulaFit *)problem;
    return problem->settings.starts != 1 && search_is_possible(&self->formula);
}

static bool need_sample(Problem *problem, Error *error) {
    FormulaFit *self = (FormulaFit *)problem;
    if (!self->sample)
        self->sample = gather_sample(problem, &self->formula, error);
    return self->sample;
}

static void get_start(const Problem *problem, double *start) {
    units_to_solver(&problem->units, problem->objective->size, problem->start, start);
    bounds_project(problem->objective, start);
}

/* One rank searches, as another's processor may round differently. A robust loss's scale is rounded
 * to a power of four, so that one search serves while the scale settles. It searches with Cauchy's
 * loss, since under Huber's a spike on a gross outlier can gain more than the curve does. */
static bool need_finalists(Problem *problem, SearchPlan plan, Error *error) {
    FormulaFit *self = (FormulaFit *)problem;
    Comm *comm = problem->context->comm;
    Loss *loss = &problem->model->loss;
    const Loss given = *loss;
    double rounded = exp2(2 * round(log2(given.scale) / 2));
    if (self->searched_scale == rounded && self->searched.brief == plan.brief &&
        self->searched.held == plan.held)
        return true;
    if (!need_sample(problem, error))
        return false;
    double start[GUESS_MOST_PARAMETERS];
    get_start(problem, start);
    self->searched = plan;
    plan.start = start;
    plan.seed = count_or(problem->settings.seed, 0);
    loss->scale = rounded;
    loss->kind = loss_is_robust(loss) ? &cauchy_loss : loss->kind;
    if (comm->rank == 0)
        search_sample(self->sample, &self->formula, plan, self->finalists, error);
    *loss = given;
    if (!comm_agree(comm, error))
        return false;
    comm_broadcast(comm, self->finalists, sizeof self->finalists, 0);
    self->searched_scale = rounded;
    return true;
}

/* The best finalist that has a value in all rows, after some steps on them. */
static bool fit_finalist(Problem *problem, LocalFit *fit, int steps, Candidate *best,
                         Error *error) {
    const FormulaFit *self = (const FormulaFit *)problem;
    LocalPlan plan = {.most_steps = steps, .tol = CLEAR_FALL / 10};
    LocalResult result = {.value = INFINITY};
    for (size_t k = 0; k < SEARCH_FINALISTS && isinf(result.value); k++) {
        *best = self->finalists[k];
        if (isfinite(best->value) && !local_fit_run(fit, plan, best->x, &result, error))
            return false;
    }
    best->value = result.value;
    return true;
}

static Adequacy judge(const Problem *problem, const double *x) {
    Adequacy adequacy = sample_judge(((FormulaFit *)problem)->sample, x);
    comm_broadcast(problem->context->comm, &adequacy, sizeof adequacy, 0);
    return adequacy;
}

/* Whether the user, and not --init-from, left some starts to the search. */
static bool has_open_starts(const Problem *problem) {
    return ((const FormulaFit *)problem)->formula.init.open_count && !problem->from.params &&
           !problem->settings.init_from;
}

/* Starts that are given beside open ones were picked out on purpose. */
static bool was_chosen_with_care(const Problem *problem) {
    const Init *init = &((const FormulaFit *)problem)->formula.init;
    if (has_open_starts(problem))
        return init->open_count < init->init_count;
    double start[GUESS_MOST_PARAMETERS];
    get_start(problem, start);
    return judge(problem, start).unexplained < 1;
}

static bool leans_on_one_row(const Problem *problem, const double *x, const double *other) {
    bool leans = sample_leans_on_one_row(((FormulaFit *)problem)->sample, x, other);
    comm_broadcast(problem->context->comm, &leans, sizeof leans, 0);
    return leans;
}

static const char *spell(const Problem *problem, const double *x) {
    const Layout *layout = problem->objective->layout;
    Pool *pool = problem->context->pool;
    double params[GUESS_MOST_PARAMETERS];
    TextList items = {0};
    units_to_user(&problem->units, layout->size, x, params);
    for (size_t i = 0; i < layout->size; i++)
        text_list_format(pool, &items, "%s=%.8g", layout->tensors[i].name, params[i]);
    return text_join(pool, items, ",", items.count);
}

static bool seek_better_fit(Problem *problem, LocalFit *fit, double *x, Step *step, Error *error) {
    FormulaFit *self = (FormulaFit *)problem;
    Pool *pool = problem->context->pool;
    double tol = real_or(problem->settings.tol, 0);
    Candidate best;
    if (!fit_finalist(problem, fit, JUDGING_STEPS, &best, error))
        return false;
    if (isinf(best.value))
        return true;
    /* A Poisson J may be far larger than its deviance, and so gets a share of that. */
    double here = judge(problem, x).unexplained, there = judge(problem, best.x).unexplained;
    double fall = step->value - best.value, share = fmax(CLEAR_FALL, 2 * tol);
    if (!(fall > 10 * local_fit_model(fit)->noise) ||
        !(fall > share * fabs(best.value) || there < (1 - share) * here))
        return true;
    self->noted_value = step->value;
    if (step->verdict == VERDICT_CONVERGED && here < 1 &&
        ((!(there < DECISIVE * here) && was_chosen_with_care(problem)) ||
         leans_on_one_row(problem, best.x, x))) {
        self->note = pool_format(pool,
                                 "a search found a lower objective, %.6g, but no clearly better "
                                 "fit, at --init %s",
                                 best.value, spell(problem, best.x));
        return true;
    }
    LocalResult result;
    if (!local_fit_run(fit, (LocalPlan){.most_steps = FINISHING_STEPS, .tol = tol}, best.x, &result,
                       error))
        return false;
    if (!(result.value < step->value))
        return true;
    self->noted_value = result.value;
    self->note = pool_format(pool,
                             "%s led to an objective of %.6g, and a search of other starts "
                             "found this better fit; --starts 1 keeps the nearest minimum",
                             has_open_starts(problem) ? "the first start" : "--init", step->value);
    vector_copy(problem->objective->size, best.x, x);
    step->value = result.value;
    step->unmoved = false;
    step->verdict = VERDICT_CONTINUE;
    return true;
}

/* A wave can change from row to row as noise does. */
static bool has_wave(const Formula *formula) {
    for (NodeId id = 0; id <= formula->right; id++) {
        const Node *node = &formula->graph.nodes[id];
        if ((node->operation == OP_SIN || node->operation == OP_COS || node->operation == OP_TAN) &&
            node->varies & VARIES_BY_PARAMETER)
            return true;
    }
    return false;
}

typedef enum { EFFORT_NONE, EFFORT_BRIEF, EFFORT_FULL } Effort;

static bool choose_effort(Problem *problem, const double *x, const Step *step, Effort *effort,
                          Error *error) {
    bool converged = step->verdict == VERDICT_CONVERGED;
    bool convex =
        formula_model_is_linear(problem->model) && loss_has(&problem->model->loss, LOSS_CONVEX);
    *effort = EFFORT_NONE;
    if (!may_search(problem) || (convex && converged) || problem->objective->quadratic)
        return true;
    if (!need_sample(problem, error))
        return false;
    Adequacy adequacy = judge(problem, x);
    if (adequacy.unexplained < NOTHING_LEFT ||
        (converged && adequacy.complete && problem->dataset->total > ALWAYS_SEARCHED))
        return true;
    /* A careful start that led to a good fit, or is on its way to one, is seldom bettered. It gives
     * way only to a fit with half its deviance, and where just noise is left there is none. */
    bool careful = step->verdict != VERDICT_STALLED && was_chosen_with_care(problem);
    if (careful && converged && adequacy.only_noise && !has_wave(&((FormulaFit *)problem)->formula))
        return true;
    if (!adequacy.convincing || !careful)
        *effort = EFFORT_FULL;
    else if (problem->objective->size <= MOST_FOR_BRIEF)
        *effort = EFFORT_BRIEF;
    return true;
}

static LocalFit *create_fit(Problem *problem, Pool *pool, Error *error) {
    LocalFit *fit = local_fit_create(problem->objective, pool, error);
    return comm_agree(problem->context->comm, error) ? fit : NULL;
}

bool formula_certify(Problem *problem, double *x, Step *step, Error *error) {
    Effort effort;
    if (!least_squares_certify(problem, x, step, error) ||
        !choose_effort(problem, x, step, &effort, error))
        return false;
    if (effort == EFFORT_NONE)
        return true;
    if (!need_finalists(problem, (SearchPlan){.brief = effort == EFFORT_BRIEF}, error))
        return false;
    Pool pool = {0};
    LocalFit *fit = create_fit(problem, &pool, error);
    bool sound = fit && seek_better_fit(problem, fit, x, step, error);
    pool_release(&pool);
    return sound;
}

/* Where no row is to blame, the method says what is. With --starts, there are others to try. */
static bool blame_row(Problem *problem, const double *x, Error *error) {
    const FormulaFit *self = (const FormulaFit *)problem;
    return problem->settings.starts > 1 ||
           formula_check_rows(problem->data, &self->formula, x, error);
}

/* A fit under constraints gets no search at its end. So where the start leads nowhere even without
 * them, and a search does far better, they begin from there. */
static bool leads_nowhere(Problem *problem, const double *x, Pool *pool, bool *nowhere,
                          Error *error) {
    FormulaFit *self = (FormulaFit *)problem;
    Comm *comm = problem->context->comm;
    if (!need_sample(problem, error))
        return false;
    Candidate local;
    LocalResult result;
    vector_copy(problem->objective->size, x, local.x);
    LocalFit *fit = local_fit_create(&self->sample->base, pool, error);
    if (fit)
        local_fit_run(fit, (LocalPlan){.most_steps = FINISHING_STEPS, .tol = CLEAR_FALL}, local.x,
                      &result, error);
    if (!comm_agree(comm, error))
        return false;
    Adequacy here = judge(problem, local.x);
    if (here.convincing || here.unexplained < DECISIVE)
        return true;
    if (!need_finalists(problem, (SearchPlan){0}, error))
        return false;
    const Candidate *best = &self->finalists[0];
    if (isfinite(best->value)) {
        Adequacy there = judge(problem, best->x);
        *nowhere = there.convincing || there.unexplained < DECISIVE * here.unexplained;
    }
    return true;
}

static bool fill_open_starts(Problem *problem, LocalFit *fit, double *x, Error *error) {
    SearchPlan plan = {.held = search_given_parameters(&((FormulaFit *)problem)->formula)};
    Candidate best;
    if (!need_finalists(problem, plan, error) || !fit_finalist(problem, fit, 0, &best, error))
        return false;
    if (isfinite(best.value))
        vector_copy(problem->objective->size, best.x, x);
    return true;
}

/* Where J is quadratic, all starts lead to one minimum. */
static bool wants_open_starts_filled(const Problem *problem) {
    return has_open_starts(problem) && !problem->objective->quadratic &&
           search_is_possible(&((const FormulaFit *)problem)->formula);
}

static bool rescue(Problem *problem, LocalFit *fit, double *x, Pool *pool, Error *error) {
    FormulaFit *self = (FormulaFit *)problem;
    if (wants_open_starts_filled(problem) && !fill_open_starts(problem, fit, x, error))
        return false;
    if (!may_search(problem))
        return blame_row(problem, x, error);
    LocalResult result;
    if (!local_fit_run(fit, (LocalPlan){0}, x, &result, error))
        return false;
    bool finite = isfinite(result.value), nowhere = !finite;
    if (finite && problem->settings.constraints.count && !formula_model_is_linear(problem->model) &&
        !leads_nowhere(problem, x, pool, &nowhere, error))
        return false;
    if (!nowhere)
        return true;
    Candidate best;
    if (!need_finalists(problem, (SearchPlan){0}, error) ||
        !fit_finalist(problem, fit, 0, &best, error))
        return false;
    if (isinf(best.value))
        return blame_row(problem, x, error);
    vector_copy(problem->objective->size, best.x, x);
    self->noted_value = INFINITY;
    self->note = finite ? "--init leads to no good fit, so a search chose the start"
                        : "the formula overflows or is out of range at --init, so a search chose "
                          "the start";
    return true;
}

bool formula_rescue_start(Problem *problem, double *x, Error *error) {
    if (!may_search(problem) && !wants_open_starts_filled(problem))
        return blame_row(problem, x, error);
    Objective *objective = problem->objective;
    Tally tally = objective_tally(objective);
    bool batched = objective->batched;
    problem_use_all_rows(problem);
    Pool pool = {0};
    LocalFit *fit = create_fit(problem, &pool, error);
    bool sound = fit && rescue(problem, fit, x, &pool, error);
    pool_release(&pool);
    objective->batched = batched;
    objective_restore_tally(objective, tally);
    return sound;
}
