/* Bracketing and zooming as in Nocedal and Wright, Numerical Optimization, section 3.5. Where
 * rounding hides the change in J, the slopes decide alone (Hager and Zhang, 2005). */
#include "optim/step/line_search.h"

#include "optim/linalg/vector.h"
#include "optim/step/bounds.h"

#include <float.h>

struct LineSearch {
    Objective *objective;
    Point trial, best;
};

/* J and its slope at one length along the path. */
typedef struct {
    double length, value, slope;
} Sample;

/* `low` is the best so far and slopes down towards `high`, which is infinitely far at first. */
typedef struct {
    Sample low, high;
    double reach; /* the factor of the next blind move, which grows while those fail */
} Bracket;

LineSearch *line_search_create(Objective *objective, Pool *pool) {
    LineSearch *search = POOL_NEW(pool, LineSearch, 1);
    if (search)
        *search = (LineSearch){objective, point_create(objective->size, pool),
                               point_create(objective->size, pool)};
    return search;
}

double line_first_length(size_t size, const Point *point, const double *direction, double reach) {
    double norm = vector_norm(size, direction), slope = 0; /* for a unit step */
    for (size_t i = 0; i < size; i++)
        slope += point->gradient[i] * (direction[i] / norm);
    double to_zero = 2 * fabs(point->value / slope);
    double most = reach * fmax(vector_largest(size, point->x), 1);
    return (to_zero > 0 ? fmin(to_zero, most) : most) / norm;
}

static double path_slope(const Objective *objective, const Point *point, const double *direction) {
    if (!objective->lower)
        return vector_dot(objective->size, point->gradient, direction);
    double slope = 0;
    for (size_t i = 0; i < objective->size; i++) /* 0 times a gradient that is not finite is NaN */
        slope += point->gradient[i] *
                 (bounds_block(objective, i, point->x[i], direction[i]) ? 0 : direction[i]);
    return slope;
}

/* Where the minimum lies, as a share of the way from low to high; NaN if the fit has none. */
static double fitted_share(Sample low, Sample high) {
    double width = high.length - low.length, rise = high.value - low.value;
    double first = low.slope * width, last = high.slope * width;
    double secant = first / (first - last);
    if (fabs(rise) <= rounding_noise(low.value))
        return secant;
    /* A cubic fits a steep wall badly, so there fit first * t + c * t^power. */
    double power = (last - first) / (rise - first);
    if (power > 3 && rise > 0)
        return pow(secant, 1 / (power - 1));
    if (power < 1.1 && rise > 0 && last > 0) /* a V, whose tip is where the tangents meet */
        return fmax((last - rise) / (last - first), DBL_EPSILON);
    double size = fmax(fabs(rise), fmax(fabs(first), fabs(last)));
    first /= size, last /= size, rise /= size;
    double square = 3 * rise - 2 * first - last, cube = first + last - 2 * rise;
    return -first / (square + sqrt(square * square - 3 * cube * first));
}

static double parabola_bottom(Sample origin, Sample sample) {
    double promise = -origin.slope * sample.length, rise = sample.value - origin.value;
    return isfinite(rise) ? sample.length * promise / (2 * (rise + promise)) : NAN;
}

static double blind_factor(Bracket *bracket) {
    double factor = bracket->reach;
    bracket->reach = fmin(factor * factor, 1e4);
    return factor;
}

static double extrapolate(Bracket *bracket, Sample origin) {
    Sample low = bracket->low;
    double farthest = blind_factor(bracket);
    double factor = low.slope > origin.slope ? origin.slope / (origin.slope - low.slope) : farthest;
    return low.length * fmin(fmax(factor, 2), 4 * farthest);
}

static double interpolate(Bracket *bracket, int trials) {
    Sample low = bracket->low, high = bracket->high;
    bool blind = !isfinite(high.value) || !isfinite(high.slope);
    if (low.length > 0 && high.length > 100 * low.length && (blind || trials % 2))
        return sqrt(low.length) * sqrt(high.length);
    double share = blind ? NAN : fitted_share(low, high);
    if (!(share > 0 && share < 1))
        share = low.length > 0 ? 0.5 : 1 / blind_factor(bracket);
    share = fmin(fmax(share, low.length > 0 ? 0.1 : 1e-8), 0.9);
    return low.length + share * (high.length - low.length);
}

static bool meets_armijo(const LineSearch *search, const Point *point, Sample origin, Sample sample,
                         bool cut) {
    if (!isfinite(sample.value) || !isfinite(sample.slope))
        return false;
    double promise = cut ? 0 : -origin.slope * sample.length;
    double gain = point_gain(search->objective->size, point, &search->trial);
    return gain > ARMIJO * promise;
}

static bool has_matrix_with(const Line *line, int trial) {
    return line->curvature != CURVATURE_NONE && trial <= line->more_matrices;
}

static bool evaluate_trial(LineSearch *search, Line *line, Sample *sample, Error *error) {
    Objective *objective = search->objective;
    bool curved = has_matrix_with(line, line->trials++);
    line->has_matrix &= !curved;
    search->trial.rough = line->rough;
    if (!point_evaluate_with(objective, &search->trial, curved ? line->curvature : CURVATURE_NONE,
                             curved ? line->matrix : NULL, error))
        return false;
    sample->value = search->trial.value;
    sample->slope = path_slope(objective, &search->trial, line->direction);
    return true;
}

static void keep_trial(LineSearch *search, Bracket *bracket, Sample sample) {
    if (sample.slope * (bracket->high.length - sample.length) > 0)
        bracket->high = bracket->low;
    bracket->low = sample;
    Point spare = search->best;
    search->best = search->trial;
    search->trial = spare;
}

static void take_best(LineSearch *search, Point *point, Line *line) {
    size_t size = search->objective->size;
    line->gain = point_gain(size, point, &search->best);
    line->step_norm = vector_distance(size, point->x, search->best.x);
    point_copy(size, point, &search->trial);
    point_copy(size, &search->best, point);
    line->previous = &search->trial;
}

/* The minimum is pinned down, or the slope promises no more than its own rounding. */
static bool is_exhausted(const Bracket *bracket, Sample origin, double flatness) {
    double width = fabs(bracket->high.length - bracket->low.length);
    return width < 0.01 * bracket->low.length ||
           (flatness < 1 && -origin.slope * width <= 1e-22 * fabs(origin.value));
}

bool line_search(LineSearch *search, Point *point, Line *line, Error *error) {
    Objective *objective = search->objective;
    Sample origin = {0, point->value, path_slope(objective, point, line->direction)};
    Bracket bracket = {.low = origin, .high = {.length = INFINITY}, .reach = 4};
    Sample sample = {.length = line->length};
    *line = (Line){line->direction,     0,           line->flatness, line->curvature, line->matrix,
                   line->more_matrices, line->rough, .bottom = NAN};
    for (int round = 0; round < MOST_BACKTRACKS && origin.slope <= 0 && sample.length > 0;
         round++) {
        bool cut =
            bounds_move(objective, point->x, sample.length, line->direction, search->trial.x);
        const double *lowest = bracket.low.length > 0 ? search->best.x : point->x;
        if (memcmp(search->trial.x, lowest, objective->size * sizeof(double)) == 0) {
            if (isfinite(bracket.high.length) || bracket.low.length > 0)
                break;
            sample.length *= blind_factor(&bracket);
            continue;
        }
        sample.value = sample.slope = NAN;
        if (vector_is_finite(objective->size, search->trial.x) &&
            !evaluate_trial(search, line, &sample, error))
            return false;
        if (meets_armijo(search, point, origin, sample, cut) &&
            sample.value <= bracket.low.value + rounding_noise(origin.value)) {
            keep_trial(search, &bracket, sample);
            line->has_matrix = has_matrix_with(line, line->trials - 1);
            /* Past a bound the path has kinks, at which the slope may jump over zero. */
            double steepness = cut ? -sample.slope : fabs(sample.slope);
            if (line->flatness >= 1 || steepness <= -line->flatness * origin.slope)
                break;
        } else {
            bracket.high = sample;
            if (isnan(line->bottom))
                line->bottom = parabola_bottom(origin, sample);
        }
        if (is_exhausted(&bracket, origin, line->flatness))
            break;
        sample.length = isfinite(bracket.high.length) ? interpolate(&bracket, line->trials)
                                                      : extrapolate(&bracket, origin);
    }
    line->length = bracket.low.length;
    if (line->length > 0)
        take_best(search, point, line);
    return true;
}
