/* The scale is a tuning constant times the noise's deviation, which is estimated as the weighted
 * median absolute residual over 0.6745, as in Venables and Ripley's MASS::rlm with case weights.
 *
 * The median is found by radix selection: positive doubles are ordered as their bits are, so each
 * pass sums a histogram over a range of bit patterns, and the next pass looks inside one bin. */
#include "train/loss_scale.h"

#include "objective/fitted_rows.h"

#include <float.h>

/* The median of |r| for normal r of deviation 1. */
static const double NORMAL_MAD = 0.6744897501960817;
/* Deviations at which each loss has 95% efficiency for normal noise (Holland and Welsch, 1977). */
static const double HUBER_TUNING = 1.345, CAUCHY_TUNING = 2.385;
/* What rounding leaves in a residual, as a share of the targets' size. */
static const double ROUNDING = 16 * DBL_EPSILON;
/* Within this share of the total weight, a sum of weights counts as exactly half. */
static const double TIE = 1e-12;

enum {
    BIN_BITS = 12,
    BINS = 1 << BIN_BITS,
    OCTAVE = DBL_MANT_DIG - 1,    /* a bin of 2^OCTAVE bit patterns spans a factor of two */
    WHOLE_RANGE = 63 - BIN_BITS,  /* bins of this width cover all positive doubles */
    NEAR_GUESS = OCTAVE - 8,      /* and of this, a factor of 256 to either side of a guess */
    FINE = NEAR_GUESS - BIN_BITS, /* a relative width of 1e-6, reached in the second pass */
};

/* BINS bins of 2^width bit patterns each, from `low` on. */
typedef struct {
    uint64_t low;
    int width;
} Range;

typedef struct {
    double weight, moment; /* the sums of w and of w |r| */
} Bin;

/* With an even count the median lies between two residuals, and each is sought on its own. */
enum { LOWER, UPPER, SIDES };

typedef struct {
    Bin residuals[SIDES][BINS + 2]; /* the first and last bins take what is outside the range */
    Bin targets[BINS + 2];          /* those that are not 0, over the whole range */
} Histograms;

typedef struct {
    size_t outputs;
    Range ranges[SIDES];
} Selection;

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static void add_to_bin(Bin *bins, Range range, double size, double weight) {
    uint64_t bits = bits_of(size), inside = (bits - range.low) >> range.width;
    Bin *bin = bins + (bits < range.low ? 0 : 1 + (inside < BINS ? inside : BINS));
    bin->weight += weight;
    bin->moment += weight * size;
}

static void add_rows(const void *context, LossRows rows, double *scratch, double *sums) {
    (void)scratch;
    const Selection *self = context;
    Histograms *histograms = (Histograms *)sums;
    for (size_t row = 0; row < rows.count; row++) {
        double weight = rows.weight ? rows.weight[row] : 1;
        for (size_t at = row * self->outputs; weight > 0 && at < (row + 1) * self->outputs; at++) {
            for (int side = 0; side < SIDES; side++)
                add_to_bin(histograms->residuals[side], self->ranges[side],
                           fabs(rows.z[at] - rows.y[at]), weight);
            if (rows.y[at] != 0)
                add_to_bin(histograms->targets, (Range){0, WHOLE_RANGE}, fabs(rows.y[at]), weight);
        }
    }
}

/* Gives the bin that holds the median, and sets `mean` to that of its contents. */
static size_t median_bin(const Bin *bins, int side, double *mean) {
    double total = 0;
    for (size_t i = 0; i < BINS + 2; i++)
        total += bins[i].weight;
    double half = total * (side == LOWER ? 0.5 - TIE : 0.5 + TIE), below = 0;
    size_t i = 0;
    while (i <= BINS && (below += bins[i].weight) < half)
        i++;
    *mean = total > 0 ? bins[i].moment / bins[i].weight : 0;
    return i;
}

/* Sets the range for the next pass, and tells whether the bin was already at most 2^width wide. */
static bool narrow(Range *range, size_t bin, int width) {
    if (bin == 0 || bin > BINS) {
        *range = (Range){0, WHOLE_RANGE};
        return false;
    }
    if (range->width <= width)
        return true;
    *range = (Range){range->low + ((uint64_t)(bin - 1) << range->width), range->width - BIN_BITS};
    return false;
}

typedef struct {
    double residual, target; /* medians of their sizes; the target's is rough */
} Medians;

static bool find_medians(Problem *problem, const double *x, double guess, int width,
                         Medians *medians, Error *error) {
    uint64_t reach = (uint64_t)BINS / 2 << NEAR_GUESS;
    Range first = isfinite(guess) && bits_of(guess) >= reach
                      ? (Range){bits_of(guess) - reach, NEAR_GUESS}
                      : (Range){0, WHOLE_RANGE};
    Selection selection = {problem->model->loss.outputs, {first, first}};
    FittedSummand summand = {sizeof(Histograms) / sizeof(double), 0, add_rows, &selection};
    for (bool found = false; !found;) {
        const Histograms *sums =
            (const Histograms *)fitted_rows_sum(problem->data, x, summand, error);
        if (!sums)
            return false;
        found = true;
        double middle[SIDES];
        for (int side = 0; side < SIDES; side++)
            found &= narrow(&selection.ranges[side],
                            median_bin(sums->residuals[side], side, &middle[side]), width);
        medians->residual = middle[LOWER] / 2 + middle[UPPER] / 2;
        median_bin(sums->targets, LOWER, &medians->target);
    }
    return true;
}

bool loss_scale_is_estimated(const Problem *problem) {
    return problem->model && loss_is_robust(&problem->model->loss) &&
           (isnan(problem->settings.loss_scale) || problem->settings.adapt_loss_scale);
}

bool loss_scale_update(Problem *problem, const double *x, double *relative_change, Error *error) {
    *relative_change = 0;
    if (!loss_scale_is_estimated(problem))
        return true;
    Loss *loss = &problem->model->loss;
    Settings *settings = &problem->settings;
    double factor = (loss->kind == LOSS_HUBER ? HUBER_TUNING : CAUCHY_TUNING) / NORMAL_MAD;
    double before = settings->loss_scale / factor;
    /* Beside the noise of mini-batches, the first pass is exact enough. */
    int width = problem_is_batched(problem) ? NEAR_GUESS : FINE;
    Medians medians;
    if (!find_medians(problem, x, before, width, &medians, error))
        return false;

    /* Where half the rows are fitted exactly, or overflow, the residuals give no scale. It then
     * stays, or begins at the size of the targets. */
    double median = medians.residual, blur = ROUNDING * medians.target;
    if (!(median > blur && isfinite(factor * median)))
        median = real_or(before, isnormal(medians.target) ? medians.target : 1);
    if (fabs(median - before) <= blur + ldexp(before, FINE - OCTAVE))
        return true;
    double scale = factor * median;
    *relative_change = isnan(before) ? 1 : fabs(scale - loss->scale) / fmax(scale, loss->scale);
    loss->scale = settings->loss_scale = scale;
    settings->adapt_loss_scale = true;
    return true;
}
