/* Parameters that put every row in its own class prove that there is no minimum: any multiple of
 * them does better (Albert and Anderson, 1984). */
#include "train/separation.h"
#include "core/sizes.h"
#include "objective/linear_preconditioner.h"
#include "optim/vector.h"
#include "train/linear/linear.h"
#include "train/trial.h"

typedef struct {
    const DataObjective *data;
    const double *x;
    double *z; /* one block for each thread */
} Scoring;

static void set_params(void *context, int thread) {
    const Scoring *scoring = context;
    scoring->data->model->ops->set_params(scoring->data->workers[thread], scoring->x);
}

/* For each class, counts the rows that are taken for it wrongly or that it loses. */
static void count_mistakes(void *context, int thread, const Block *block, void *sums, bool first) {
    (void)first;
    const Scoring *scoring = context;
    const Model *model = scoring->data->model;
    size_t outputs = model->loss.outputs;
    double *z = scoring->z + (size_t)thread * model->block_rows * outputs, *mistakes = sums;
    model->ops->predict(scoring->data->workers[thread], block, z);
    for (size_t i = 0; i < block->count; i++, z += outputs) {
        size_t truth = (size_t)block->y[i], taken = truth;
        if (outputs == 1 && !(truth ? z[0] > 0 : z[0] < 0))
            taken = 1 - truth;
        for (size_t k = 0; outputs > 1 && k < outputs; k++)
            taken = k != truth && !(z[k] < z[taken]) ? k : taken;
        if (taken != truth && (!block->weight || block->weight[i] > 0))
            mistakes[truth]++, mistakes[taken]++;
    }
}

/* The names of the classes that are in no mistake. */
static bool find_clean_classes(const Problem *problem, const double *x, Pool *pool, TextList *clean,
                               Error *error) {
    const Model *model = problem->model;
    TextList classes = problem->dataset->schema->class_names;
    size_t outputs = (size_t)problem->context->threads * model->block_rows * model->loss.outputs;
    Scoring scoring = {problem->data, x, POOL_NEW(pool, double, outputs)};
    Summand summand = {.count = classes.count,
                       .begin = set_params,
                       .add = count_mistakes,
                       .context = &scoring,
                       .flops_per_row = model->flops_per_row};
    pool_ok(pool, error);
    const double *mistakes =
        comm_agree(problem->context->comm, error)
            ? row_sum(problem->data->sum, all_rows(problem->dataset), &summand, error)
            : NULL;
    *clean = (TextList){0};
    for (size_t k = 0; mistakes && k < classes.count; k++)
        if (mistakes[k] == 0)
            text_list_add(pool, clean, classes.items[k]);
    return mistakes;
}

/* Minimises further on a copy of x, which leaves the run's own result and counts as they are. */
static bool follow_up(Problem *problem, const double *x, Pool *pool, TextList *clean,
                      Error *error) {
    DataObjective *data = problem->data, before = *data;
    double *further = pool_copy(pool, x, data->base.size, sizeof *x);
    if (pool_ok(pool, error) && !(data->base.offers & OFFERS_PRECONDITIONER))
        linear_preconditioner_attach(data, error);
    Trial trial = {method_find("lbfgs"), 0, 1e-4, 60};
    bool sound = comm_agree(problem->context->comm, error) &&
                 trial_solve(problem, trial, further, error) &&
                 find_clean_classes(problem, further, pool, clean, error);
    *data = before;
    return sound;
}

static bool search(Problem *problem, Conclusion *conclusion, Pool *pool, bool *separated,
                   Error *error) {
    size_t classes = problem->dataset->schema->class_names.count;
    TextList clean;
    if (!find_clean_classes(problem, conclusion->x, pool, &clean, error))
        return false;
    bool reached = clean.count == classes;
    if (!reached && separation_is_worth_a_trial(problem, conclusion) &&
        !follow_up(problem, conclusion->x, pool, &clean, error))
        return false;
    *separated = clean.count == classes;
    if (*separated)
        separation_report(problem, conclusion, reached);
    else if (clean.count > 0)
        json_add_note(conclusion->summary,
                      "Perfectly separated from the other classes: %s. Those weights grow without "
                      "limit. Add a penalty, such as --l2 1e-4.",
                      text_join(pool, clean, ", ", 10));
    return true;
}

bool linear_report_separation(Problem *problem, Conclusion *conclusion, bool *separated,
                              Error *error) {
    const Settings *settings = &problem->settings;
    if (!is_classifier(&problem->model->loss) || settings->l2 > 0 || settings->l1 > 0 ||
        settings->bounds || settings->constraints.count > 0)
        return true;
    Pool pool = {0};
    bool sound = search(problem, conclusion, &pool, separated, error);
    pool_release(&pool);
    return sound;
}
