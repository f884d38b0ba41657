/* Where a fit starts: at the best bias, and with many rows at the minimum over a sample. */
#include "core/sizes.h"
#include "optim/vector.h"
#include "train/linear/linear.h"

enum { WARM_ROWS_PER_FEATURE = 256, WARM_LEAST_ROWS = 8192, WARM_LEAST_SAVING = 8 };

static double best_bias(LossKind kind, double mean) {
    if (kind == LOSS_POISSON)
        return mean > 0 ? log(mean) : 0;
    if (kind == LOSS_LOGISTIC)
        return mean > 0 && mean < 1 ? log(mean / (1 - mean)) : 0;
    return mean;
}

bool linear_first_guess(Problem *problem, Error *error) {
    const LinearFit *fit = problem->extension;
    const LinearModel *model = (const LinearModel *)problem->model;
    const Loss *loss = &model->base.loss;
    problem->start =
        pool_object(problem->context->pool, model->base.layout.size * sizeof(double), error);
    if (!problem->start || !model->bias || loss->kind == LOSS_SOFTMAX ||
        !isnan(problem->context->settings->lr))
        return problem->start;
    for (size_t k = 0; k < loss->outputs; k++)
        problem->start[model->weights + k] = best_bias(loss->kind, fit->stats.y_mean[k]);
    return true;
}

/* The objective over a sample of its rows. */
typedef struct {
    Objective base;
    Objective *whole;
    size_t rows;
} Sample;

static bool evaluate(Objective *base, const double *x, Evaluation *evaluation, Error *error) {
    Sample *self = (Sample *)base;
    evaluation->sample_rows = self->rows;
    return self->whole->ops->evaluate(self->whole, x, evaluation, error);
}

/* Passes over a sample are cheap, and so must the estimates be. */
static bool estimate_curvature(Objective *base, const double *x, double passes_made,
                               double *lasts_until, Error *error) {
    const Sample *self = (Sample *)base;
    Objective *whole = self->whole;
    double share = fmin(4 * (double)self->rows / (double)whole->rows, 1);
    /* A quadratic's first estimate serves the run itself too. */
    bool sound =
        whole->ops->estimate_curvature(whole, x, whole->quadratic ? 1 : share, lasts_until, error);
    *lasts_until = whole->quadratic ? INFINITY : 2 * passes_made + 1;
    return sound;
}

static void precondition(Objective *base, const double *in, double *out) {
    Objective *whole = ((Sample *)base)->whole;
    whole->ops->precondition(whole, in, out);
}

static void estimate_times(Objective *base, const double *in, double *out) {
    Objective *whole = ((Sample *)base)->whole;
    whole->ops->estimate_times(whole, in, out);
}

static void estimate_diagonal(Objective *base, double *out) {
    Objective *whole = ((Sample *)base)->whole;
    whole->ops->estimate_diagonal(whole, out);
}

bool linear_solve_sample(Problem *problem, Trial trial, double *x, Error *error) {
    static const ObjectiveOps ops = {.evaluate = evaluate,
                                     .estimate_curvature = estimate_curvature,
                                     .precondition = precondition,
                                     .estimate_times = estimate_times,
                                     .estimate_diagonal = estimate_diagonal};
    Sample sample = {problem->data->base, &problem->data->base, trial.rows};
    sample.base.ops = &ops;
    sample.base.offers &= OFFERS_GRADIENT | OFFERS_PRECONDITIONER;
    Pool pool = {0};
    State state = {.pool = &pool};
    Settings settings = settings_empty();
    Solve solve = {&sample.base, &settings, &state, &pool, x, trial.tol, trial.method};
    void *solver = trial.method->create(&solve, error);
    bool sound = comm_agree(problem->context->comm, error) && trial.method->start(solver, error);
    Step step = {.schedule = 1};
    while (sound && step.verdict == VERDICT_CONTINUE && step.update++ < trial.most_steps)
        sound = trial.method->step(solver, &step, error);
    pool_release(&pool);
    return sound;
}

/* A sample may mislead, as when it lacks a class, so another one judges the result. */
static bool is_better(Problem *problem, size_t rows, const double *x, const double *other,
                      bool *better, Error *error) {
    Objective *objective = &problem->data->base;
    Evaluation mine = {.sample_rows = rows}, others = mine;
    if (!objective->ops->evaluate(objective, x, &mine, error) ||
        !objective->ops->evaluate(objective, other, &others, error))
        return false;
    *better = mine.value + objective_l1_term(objective, x, ELEMENT_F64) <
              others.value + objective_l1_term(objective, other, ELEMENT_F64);
    return true;
}

bool linear_warm_start(Problem *problem, double *x, Error *error) {
    const Model *model = problem->model;
    size_t rows = size_max(WARM_ROWS_PER_FEATURE * (model->features + 1), WARM_LEAST_ROWS);
    rows = size_min(rows, problem->dataset->total / WARM_LEAST_SAVING);
    if (!linear_is_preconditioned(problem) || problem->data->base.batched ||
        problem->settings.steps == 0 || problem->settings.epochs == 0 ||
        rows < size_max(WARM_LEAST_ROWS / 2, 16 * model->features + 64 * model->loss.outputs))
        return true;
    const Objective *objective = &problem->data->base;
    Trial trial = {method_find(objective->l1 || objective->lower ? "prox-newton" : "lbfgs"), rows,
                   0.25 * (double)model->features / (double)rows, 20};
    Pool pool = {0};
    double *warm = pool_copy(&pool, x, model->layout.size, sizeof *x);
    bool better = false;
    pool_ok(&pool, error);
    bool sound = comm_agree(problem->context->comm, error) &&
                 linear_solve_sample(problem, trial, warm, error) &&
                 is_better(problem, rows / 8, warm, x, &better, error);
    if (better)
        vector_copy(model->layout.size, warm, x);
    pool_release(&pool);
    return sound;
}
