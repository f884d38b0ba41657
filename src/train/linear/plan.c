/* What `auto` picks, and the batches, epochs and rates of the update rules. */
#include "core/random.h"
#include "core/sizes.h"
#include "optim/vector.h"
#include "train/linear/linear.h"

/* Operations in one pass, up to which data is small: for a whole curvature matrix in each of a few
 * steps, and for a gradient in each of thousands. */
static const double SMALL_FOR_MATRICES = 1e8, SMALL_FOR_GRADIENTS = 1e7;
enum { WANTED_UPDATES = 5000, LEAST_EPOCHS = 10, MOST_EPOCHS = 1000, POWER_ROWS = 4096 };

bool linear_is_preconditioned(const Problem *problem) {
    const char *name = problem->method->name;
    return text_is(name, "lbfgs") || text_is(name, "newton-cg") || text_is(name, "prox-newton");
}

static bool is_batched(const Settings *settings) {
    return settings->batch > 0 && settings->batch != ALL_ROWS;
}

static const char *pick_optimizer(const Settings *settings, LinearShape shape, double rows) {
    if (settings->l1 > 0)
        return isnan(settings->lr) ? "prox-newton" : "fista";
    if (is_batched(settings))
        return "adam";
    if (!isnan(settings->lr))
        return "gd";
    if (settings->bounds)
        return "prox-newton";
    double size = (double)((shape.features + 1) * shape.loss.outputs);
    if ((rows * (double)shape.loss.outputs + 10 * size) * size * size > SMALL_FOR_MATRICES)
        return "lbfgs";
    if (shape.loss.kind == LOSS_SQUARED)
        return "gauss-newton";
    return shape.loss.kind == LOSS_LOGISTIC || shape.loss.kind == LOSS_POISSON ? "newton" : "lbfgs";
}

/* An update touches every weight, so a batch of sparse rows must be large enough to repay that. */
static int64_t default_batch(LinearShape shape, size_t rows) {
    size_t repaying = (size_t)((double)shape.features / fmax(shape.values_per_row, 1));
    size_t batch = size_max(size_clamp(rows / 256, 32, 512), size_min(repaying, rows / 16));
    return batch < rows ? (int64_t)batch : ALL_ROWS;
}

static bool prefers_batches(const Settings *settings, LinearShape shape, double rows) {
    const Method *method = method_find(settings->optimizer);
    if (!method || method->order == 0 || !(method->traits & METHOD_BATCHES) ||
        text_is(method->name, "gd"))
        return false;
    double flops = 4 * rows * (shape.values_per_row + 1) * (double)shape.loss.outputs;
    bool brief = settings->epochs >= 0 && settings->epochs < 100;
    return !isnan(settings->lr) || brief || flops > SMALL_FOR_GRADIENTS;
}

void linear_plan(Problem *problem, LinearShape shape) {
    Settings *settings = &problem->settings;
    size_t rows = problem->dataset->total;
    if (!settings->optimizer || text_is(settings->optimizer, "auto"))
        settings->optimizer = pick_optimizer(settings, shape, (double)rows);
    if (settings->batch < 0 && prefers_batches(settings, shape, (double)rows))
        settings->batch = default_batch(shape, rows);
    if (!is_batched(settings) || (size_t)settings->batch >= rows)
        return;
    size_t updates = divide_up(rows, (size_t)settings->batch);
    if (settings->epochs < 0 && settings->steps < 0)
        settings->epochs = (int64_t)size_clamp(WANTED_UPDATES / updates, LEAST_EPOCHS, MOST_EPOCHS);
    if (isnan(settings->lr))
        settings->schedule = text_or(settings->schedule, "cosine");
}

/* Of the matrix E[[x 1]^T [x 1]], in the solver's units. */
typedef struct {
    double largest, trace;
} Spectrum;

static double moment_trace(const Problem *problem) {
    const LinearFit *fit = problem->extension;
    const double *shift = problem->scaling.x_shift, *scale = problem->scaling.x_scale;
    double trace = fit->shape.bias;
    for (size_t j = 0; j < fit->shape.features; j++) {
        double size =
            hypot(fit->stats.x_mean[j] - (shift ? shift[j] : 0), fit->stats.x_deviation[j]);
        trace += pow(size / (scale ? scale[j] : 1), 2);
    }
    return trace;
}

/* By power iteration over a sample: the matrix is half the Hessian of a squared loss. */
static bool find_spectrum(const Problem *problem, Spectrum *spectrum, Error *error) {
    Pool pool = {0};
    Context context = *problem->context;
    context.pool = &pool;
    LinearShape shape = ((const LinearFit *)problem->extension)->shape;
    shape.loss = (Loss){LOSS_SQUARED, 1, 1};
    size_t size = shape.features + shape.bias;
    double *origin = POOL_NEW(&pool, double, size), *vector = POOL_NEW(&pool, double, size);
    double *product = POOL_NEW(&pool, double, size);
    const Model *model = (const Model *)linear_model_create(shape, &pool, error);
    DataObjective *data = model ? data_objective_create(&context, problem->dataset, model,
                                                        problem->scaling, problem->leaves, error)
                                : NULL;
    if (data)
        row_sum_sample(data->sum, POWER_ROWS, random_key(0, "rate"), &data->rows, error);
    bool sound = comm_agree(context.comm, error) && data;
    for (size_t j = 0; sound && j < size; j++)
        product[j] = random_uniform(0, j);
    for (int round = 0; sound && round < 8; round++) {
        vector_scale(size, 1 / fmax(vector_norm(size, product), 1e-300), product, vector);
        sound = data->base.ops->product(&data->base, origin, vector, false, product, error);
    }
    if (sound)
        *spectrum = (Spectrum){vector_norm(size, product) / 2, moment_trace(problem)};
    pool_release(&pool);
    return sound;
}

/* A generous bound on the loss's second derivative. */
static double usual_bend(const LinearFit *fit) {
    const Loss *loss = &fit->shape.loss;
    if (is_classifier(loss))
        return 0.25;
    double bend = loss->kind == LOSS_POISSON ? 1e-3 : 2;
    for (size_t k = 0; loss->kind == LOSS_POISSON && k < loss->outputs; k++) {
        double mean = fit->stats.y_mean[k];
        bend = fmax(bend, 4 * (mean + pow(fit->stats.y_deviation[k], 2) / fmax(mean, 1e-300)));
    }
    return bend / (double)loss->outputs;
}

/* The rate at which a batch's curvature, the mean's and its noise, lets the steps stay stable. */
static double gradient_rate(const Problem *problem, Spectrum spectrum, double momentum) {
    const LinearFit *fit = problem->extension;
    double noise = 4 * spectrum.trace / (double)problem->settings.batch / fmax(1 - momentum, 1e-3);
    double penalty = 0;
    for (size_t j = 0; j < fit->shape.features; j++) {
        double scale = problem->scaling.x_scale ? problem->scaling.x_scale[j] : 1;
        penalty = fmax(penalty, real_or(problem->settings.l2, 0) / (scale * scale));
    }
    return 1 / (usual_bend(fit) * (spectrum.largest + noise) + penalty);
}

/* How far the outputs have to move. */
static double output_size(const LinearFit *fit) {
    double size = 0;
    for (size_t k = 0; is_direct(&fit->shape.loss) && k < fit->shape.loss.outputs; k++)
        size = fmax(size,
                    hypot(fit->stats.y_deviation[k], fit->shape.bias ? 0 : fit->stats.y_mean[k]));
    return size > 0 ? size : 1;
}

bool linear_find_rate(Problem *problem, Error *error) {
    Settings *settings = &problem->settings;
    const char *name = problem->method->name;
    if (!isnan(settings->lr) || !is_batched(settings) ||
        (size_t)settings->batch >= problem->dataset->total || problem->method->order == 0)
        return true;
    Spectrum spectrum;
    if (!find_spectrum(problem, &spectrum, error))
        return false;
    double size = output_size(problem->extension), rate;
    if (text_is(name, "gd") || text_is(name, "sgd"))
        rate = gradient_rate(problem, spectrum, 0);
    else if (text_is(name, "momentum") || text_is(name, "nesterov"))
        rate = gradient_rate(problem, spectrum, real_or(settings->momentum, 0.9));
    else /* these move each weight by about the rate, and so an output by the root times that */
        rate = (text_is(name, "adagrad") ? 3 : 0.3) * size /
               sqrt(fmax(spectrum.largest * spectrum.trace, 9));
    if (text_is(name, "adamw")) { /* it shrinks by rate * decay, whatever the targets' units */
        settings->weight_decay = real_or(settings->weight_decay, 0.01 / fmax(size, 1));
        rate = fmin(rate, 0.1 / settings->weight_decay);
    }
    double digit = pow(10, floor(log10(rate)) - 1); /* two digits, the same on any ranks */
    settings->lr = isfinite(rate) && rate > 0 ? round(rate / digit) * digit : 1;
    return true;
}
