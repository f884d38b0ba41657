/* Rows are taken in runs that stay in the first cache, so that exp and log work on arrays. */
#include "model/loss.h"

#include "core/sizes.h"
#include "kernel/vector_math.h"

#include <math.h>

enum { RUN = 256 };

/* The unweighted loss of each output in a run, and its derivatives. */
typedef struct {
    size_t count;
    const double *z, *y;
    double scale;
    bool exact;
    double value[RUN], slope[RUN], bend[RUN];
} Terms;

static void squared_terms(Terms *terms) {
    const double *restrict z = terms->z, *restrict y = terms->y;
    for (size_t i = 0; i < terms->count; i++) {
        double residual = z[i] - y[i];
        terms->value[i] = residual * residual;
        terms->slope[i] = 2 * residual;
        terms->bend[i] = 2;
    }
}

static void huber_terms(Terms *terms) {
    for (size_t i = 0; i < terms->count; i++) {
        double residual = terms->z[i] - terms->y[i], size = fabs(residual);
        bool outlier = size > terms->scale;
        double clipped = outlier ? terms->scale : size;
        terms->value[i] = clipped * (2 * size - clipped);
        terms->slope[i] = 2 * copysign(clipped, residual);
        terms->bend[i] = !outlier ? 2 : terms->exact ? 0 : 2 * clipped / size;
    }
}

static void cauchy_terms(Terms *terms) {
    double scale_squared = terms->scale * terms->scale;
    for (size_t i = 0; i < terms->count; i++) {
        double residual = terms->z[i] - terms->y[i];
        double ratio = residual * residual / scale_squared, damping = 1 / (1 + ratio);
        terms->value[i] = ratio;
        terms->slope[i] = 2 * residual * damping;
        terms->bend[i] = 2 * damping * (terms->exact ? 2 * damping - 1 : 1);
    }
    vector_math()->log1p(terms->count, terms->value, terms->value);
    for (size_t i = 0; i < terms->count; i++)
        terms->value[i] *= scale_squared;
}

static void poisson_terms(Terms *terms) {
    const double *restrict z = terms->z, *restrict y = terms->y;
    vector_math()->exp(terms->count, z, terms->bend);
    for (size_t i = 0; i < terms->count; i++) {
        terms->value[i] = terms->bend[i] - y[i] * z[i];
        terms->slope[i] = terms->bend[i] - y[i];
    }
}

/* Written in exp(-|z|), which neither overflows nor loses the smaller probability. */
static void logistic_terms(Terms *terms) {
    const double *restrict z = terms->z, *restrict y = terms->y;
    double *odds = terms->bend;
    for (size_t i = 0; i < terms->count; i++)
        odds[i] = -fabs(z[i]);
    vector_math()->exp(terms->count, odds, odds);
    vector_math()->log1p(terms->count, odds, terms->value);
    for (size_t i = 0; i < terms->count; i++) {
        double larger = 1 / (1 + odds[i]), smaller = odds[i] * larger;
        double sign = copysign(1, z[i]), miss = (1 + sign) / 2 - y[i];
        terms->value[i] += miss * z[i];
        terms->slope[i] = miss - sign * smaller;
        terms->bend[i] = smaller * larger;
    }
}

static double weighted(double weight, double term) {
    return weight == 0 ? 0 : weight * term;
}

/* Four partial sums, so that the additions overlap. */
double loss_sum(size_t count, const double *terms) {
    double sums[4] = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (size_t lane = 0; lane < 4; lane++)
            sums[lane] += terms[i + lane];
    for (; i < count; i++)
        sums[0] += terms[i];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* out = terms * share * weight, for a run with a weight for each output, or NULL. */
static void weigh(size_t count, const double *terms, double share, const double *weight,
                  double *out) {
    if (weight)
        for (size_t i = 0; i < count; i++)
            out[i] = weighted(weight[i], share * terms[i]);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = share * terms[i];
}

/* The weight of each output in a run that starts at output `first`. */
static const double *run_weights(const double *weight, size_t outputs, size_t first, size_t count,
                                 double *spread) {
    if (!weight || outputs == 1)
        return weight ? weight + first : NULL;
    for (size_t i = 0; i < count; i++)
        spread[i] = weight[(first + i) / outputs];
    return spread;
}

/* The losses that are a mean over the outputs. */
static double separable_rows(const Loss *loss, LossRows rows, double *slope, double *bend,
                             bool exact) {
    static void (*const find_terms[])(Terms *) = {[LOSS_SQUARED] = squared_terms,
                                                  [LOSS_HUBER] = huber_terms,
                                                  [LOSS_CAUCHY] = cauchy_terms,
                                                  [LOSS_POISSON] = poisson_terms,
                                                  [LOSS_LOGISTIC] = logistic_terms};
    size_t total = rows.count * loss->outputs;
    double sum = 0, share = 1 / (double)loss->outputs, spread[RUN];
    Terms terms;
    terms.scale = loss->scale;
    terms.exact = exact;
    for (size_t first = 0; first < total; first += RUN) {
        size_t count = terms.count = size_min(RUN, total - first);
        terms.z = rows.z + first;
        terms.y = rows.y + first;
        find_terms[loss->kind](&terms);
        const double *weight = run_weights(rows.weight, loss->outputs, first, count, spread);
        if (weight)
            weigh(count, terms.value, 1, weight, terms.value);
        sum += loss_sum(count, terms.value);
        if (slope)
            weigh(count, terms.slope, share, weight, slope + first);
        if (bend)
            weigh(count, terms.bend, share, weight, bend + first);
    }
    return share * sum;
}

static double largest_of(size_t count, const double *z) {
    double largest = z[0];
    for (size_t k = 1; k < count; k++)
        largest = z[k] > largest ? z[k] : largest;
    return largest;
}

/* The sum of exp(z - shift) along one row, with nowhere to keep the terms. */
static double exp_sum(size_t classes, const double *z, double shift) {
    double terms[RUN], sum = 0;
    for (size_t first = 0; first < classes; first += RUN) {
        size_t count = size_min(RUN, classes - first);
        for (size_t k = 0; k < count; k++)
            terms[k] = z[first + k] - shift;
        vector_math()->exp(count, terms, terms);
        sum += loss_sum(count, terms);
    }
    return sum;
}

/* Stores the probabilities of `count` rows, which may replace z, with each row's largest z and its
 * sum of exp(z - largest). */
static void normalise(size_t classes, size_t count, const double *z, double *probability,
                      double *largest, double *sums) {
    for (size_t i = 0; i < count; i++) {
        double shift = largest[i] = largest_of(classes, z + i * classes);
        for (size_t k = i * classes; k < (i + 1) * classes; k++)
            probability[k] = z[k] - shift;
    }
    vector_math()->exp(count * classes, probability, probability);
    for (size_t i = 0; i < count; i++) {
        sums[i] = loss_sum(classes, probability + i * classes);
        double inverse = 1 / sums[i];
        for (size_t k = i * classes; k < (i + 1) * classes; k++)
            probability[k] *= inverse;
    }
}

static void softmax_slope(size_t classes, LossRows rows, const double *probability, double *slope) {
    for (size_t i = 0; i < rows.count; i++) {
        double weight = rows.weight ? rows.weight[i] : 1;
        if (rows.weight || slope != probability)
            for (size_t k = i * classes; k < (i + 1) * classes; k++)
                slope[k] = weighted(weight, probability[k]);
        slope[i * classes + (size_t)rows.y[i]] -= weight;
    }
}

/* At most RUN rows. */
static double softmax_run(size_t classes, LossRows rows, double *slope, double *bend) {
    double chosen[RUN], largest[RUN], sums[RUN];
    double *probability = bend ? bend : slope;
    for (size_t i = 0; i < rows.count; i++)
        chosen[i] = rows.z[i * classes + (size_t)rows.y[i]];
    if (probability)
        normalise(classes, rows.count, rows.z, probability, largest, sums);
    else
        for (size_t i = 0; i < rows.count; i++) {
            largest[i] = largest_of(classes, rows.z + i * classes);
            sums[i] = exp_sum(classes, rows.z + i * classes, largest[i]);
        }
    if (slope)
        softmax_slope(classes, rows, probability, slope);
    vector_math()->log(rows.count, sums, sums);
    for (size_t i = 0; i < rows.count; i++)
        sums[i] = weighted(rows.weight ? rows.weight[i] : 1, sums[i] + (largest[i] - chosen[i]));
    for (size_t i = 0; bend && rows.weight && i < rows.count; i++)
        for (size_t k = 0; rows.weight[i] == 0 && k < classes; k++)
            bend[i * classes + k] = 0;
    return loss_sum(rows.count, sums);
}

static size_t softmax_run_rows(size_t classes) {
    return size_clamp((size_t)8 * RUN / classes, 1, RUN);
}

double loss_rows(const Loss *loss, LossRows rows, double *slope, double *bend, bool exact) {
    if (loss->kind != LOSS_SOFTMAX)
        return separable_rows(loss, rows, slope, bend, exact);
    size_t classes = loss->outputs, run_rows = softmax_run_rows(classes);
    double sum = 0;
    for (size_t first = 0; first < rows.count; first += run_rows) {
        size_t at = first * classes;
        LossRows run = {size_min(run_rows, rows.count - first), rows.z + at, rows.y + first,
                        rows.weight ? rows.weight + first : NULL};
        sum += softmax_run(classes, run, slope ? slope + at : NULL, bend ? bend + at : NULL);
    }
    return sum;
}

void loss_apply_curvature(const Loss *loss, LossRows rows, const double *bend, double *change) {
    size_t outputs = loss->outputs;
    if (loss->kind != LOSS_SOFTMAX) {
        for (size_t i = 0; i < rows.count * outputs; i++)
            change[i] = weighted(bend[i], change[i]);
        return;
    }
    for (size_t i = 0; i < rows.count; i++, bend += outputs, change += outputs) {
        double weight = rows.weight ? rows.weight[i] : 1, mean = 0;
        for (size_t k = 0; k < outputs; k++)
            mean += bend[k] * change[k];
        for (size_t k = 0; k < outputs; k++)
            change[k] = weighted(weight, bend[k] * (change[k] - mean));
    }
}

/* A floor under the bend keeps the residual of a badly wrong row within what QR can carry. */
double loss_root(double slope, double bend, double weight) {
    return sqrt(fmax(bend, 1e-16 * fmin(fabs(slope), weight)));
}

size_t loss_response_width(const Loss *loss) {
    return loss->kind == LOSS_LOGISTIC ? 2 : loss->outputs;
}

void loss_response(const Loss *loss, size_t count, const double *z, double *response) {
    size_t outputs = loss->outputs;
    switch (loss->kind) {
    case LOSS_SOFTMAX:
        for (size_t i = 0; i < count; i++) {
            double largest, sum;
            normalise(outputs, 1, z + i * outputs, response + i * outputs, &largest, &sum);
        }
        break;
    case LOSS_LOGISTIC:
        for (size_t i = 0; i < count; i++) {
            response[2 * i] = z[i];
            response[2 * i + 1] = -z[i];
        }
        vector_math()->exp(2 * count, response, response);
        for (size_t i = 0; i < 2 * count; i++)
            response[i] = 1 / (1 + response[i]);
        break;
    case LOSS_POISSON:
        vector_math()->exp(count * outputs, z, response);
        break;
    default:
        for (size_t i = 0; i < count * outputs; i++)
            response[i] = z[i];
    }
}
