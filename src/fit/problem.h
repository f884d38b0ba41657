/* What one fit minimises, and the interface of the families that build it. */
#ifndef SCREE_FIT_PROBLEM_H
#define SCREE_FIT_PROBLEM_H

#include "fit/plan.h"
#include "objective/data_objective.h"

/* Where a fit begins. `(Start){0}` is the family's own start. */
typedef struct {
    const double *params; /* in the user's units */
    /* The shifts and scales of the columns that a network's parameters were trained with. */
    const BlockFormat *scaling;
    /* NULL where those are this fit's own columns. Otherwise each feature's and each target's place
     * among them, or SIZE_MAX for a new one; `target_source` is NULL for classes. */
    const size_t *feature_source, *target_source;
} Start;

/* What a reference level makes of a parameter; see family/glm/reference_levels.h. */
enum {
    LEVEL_DIFFERENCE = 1 << 0, /* the user's weight is its difference from the reference */
    LEVEL_FIXED = 1 << 1,      /* it is held at 0 where there are bounds */
    LEVEL_REDUNDANT = 1 << 2   /* the others fit just as well without it */
};

/* The solver may work in other units than the user's, as an aid: x[i] = params[i] * scale[i], and
 * a model's `mix` may also fold the weights into the biases. */
typedef struct {
    const double *scale; /* positive; NULL for 1 */
    /* Optional, in place, on parameters in the user's scale: towards the solver's or back. */
    void (*mix)(const void *context, double *params, bool to_solver);
    const void *context;
    const uint8_t *levels; /* each parameter's LEVEL_ flags, or NULL */
} Units;

/* A family with state of its own makes this the first member of its struct. */
typedef struct {
    /* What the build is given. */
    Context *context;
    const Plan *plan;
    Dataset *dataset; /* NULL for a plain function */
    Start from;
    /* The plan's, and then what this fit finds in its own rows: units, a loss's scale. */
    Settings settings;

    /* What it makes. */
    Model *model;        /* NULL for a plain function */
    BlockFormat scaling; /* shifts and scales of the blocks that the objective's model sees */
    bool saves_scaling;  /* they are part of the model, under /scaling; else `units` undoes them */
    Units units;
    DataObjective *data; /* NULL for a plain function */
    /* Without penalties: the fit adds --l2, --l1 and --bounds, in the solver's units. For a plain
     * function, the family adds --l2 itself. */
    Objective *objective;
    double *start; /* in the user's units; the fit applies `from` and --init zeros */
    /* The updates after which a method that still crawls hands over to `certify`; 0 for never. */
    int64_t certify_after;
} Problem;

/* What a model is built from, for a fit and for eval, predict and export. */
typedef struct {
    const char *name;
    const Settings *settings;
    const Schema *schema;
    bool sparse;
    Element native;        /* of the rows that it will see */
    const NetGraph *graph; /* where the model is one, else NULL */
} ModelSpec;

/* How a robust loss's scale is estimated; see fit/loss_scale.c. */
typedef enum {
    SCALE_SHARED,      /* one for all targets, with weights as inverse variances */
    SCALE_BY_TARGET,   /* likewise, but one for each target */
    SCALE_OF_ALL_CELLS /* one, from the weighted median of all residuals */
} ScaleRule;

struct Conclusion;

/* Optional functions may be NULL. */
struct Family {
    size_t problem_size; /* of the family's own struct; 0 for a plain Problem */
    ScaleRule scale_rule;
    bool is_network; /* its fits are costly, and depend on the seed */
    /* Optional, local: sets the task, or a formula's columns. `name` is NULL with no --model. */
    bool (*request_data)(Context *context, const char *name, DataRequest *request, Error *error);
    /* Collective. Fills the settings that were not given, from the size of the problem: at least
     * `optimizer`, and as fits it batch, epochs, lr, schedule, warmup, precision. With no batch,
     * all rows are used. */
    bool (*plan)(Plan *plan, Context *context, Dataset *dataset, Error *error);
    /* Collective. Scales and means come from problem->dataset alone. */
    bool (*build)(Problem *problem, Error *error);
    /* Optional, collective: moves any start at which J or its derivatives are not finite. */
    bool (*rescue_start)(Problem *problem, double *x, Error *error);
    /* Optional, collective: moves a start that the user did not choose (in the solver's units),
     * once penalties and bounds are set. */
    bool (*improve_start)(Problem *problem, double *x, Error *error);
    /* Optional, collective: the test of convergence, on all rows, once the method has come to rest
     * at x (in the solver's units). Where x passes, or nothing more can be done, it gives the
     * verdict and sets `unmoved`. Otherwise it moves x to a better point, sets `value`, and is
     * called again as the fit's next update. It keeps no state but x, so a run resumes in it. */
    bool (*certify)(Problem *problem, double *x, Step *step, Error *error);
    /* Optional, local: whether the step's gradient alone suggests that x would pass the test. */
    bool (*looks_done)(const Problem *problem, const double *x, const Step *step);
    /* Optional, collective: error bars and diagnoses for a run's summary (stats/conclusion.h). */
    bool (*conclude)(Problem *problem, struct Conclusion *conclusion, Error *error);
};

/* The loss that --loss, the model's name and the task call for. */
bool problem_loss(const ModelSpec *spec, Loss *loss, Error *error);

static inline ModelSpec model_spec(const char *name, const Settings *settings,
                                   const Dataset *dataset) {
    return (ModelSpec){name, settings, dataset->schema, dataset->sparse, dataset->native, NULL};
}

static inline ModelSpec problem_model_spec(const Problem *problem) {
    ModelSpec spec = model_spec(problem->plan->name, &problem->settings, problem->dataset);
    spec.graph = problem->plan->graph;
    return spec;
}

/* Collective. Sets `data` and `objective` from `model` and `scaling`. */
bool problem_sum_over_rows(Problem *problem, Error *error);
/* Collective. The mean weight of a row. */
bool problem_mean_weight(Problem *problem, double *mean, Error *error);
/* Local. Evaluations from now on sum over all rows, in place of a batch. */
void problem_use_all_rows(Problem *problem);
/* Collective. J over all rows, l1 included, without counting as the fit's progress. */
bool problem_value(Problem *problem, const double *x, double *value, Error *error);

/* Local; `from` may be `to`. */
void units_to_user(const Units *units, size_t size, const double *from, double *to);
void units_to_solver(const Units *units, size_t size, const double *from, double *to);

static inline bool units_level_is(const Units *units, size_t parameter, unsigned flag) {
    return units->levels && units->levels[parameter] & flag;
}

#endif
