#include "report/page/axis.h"

#include <math.h>
#include <stdio.h>

enum { WANTED_STEPS = 6 };
static const double largest_drawn = 1e300, padding = 0.03;

void axis_include(Axis *axis, const double *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        if (!(fabs(value) < largest_drawn))
            continue;
        axis->low = axis->seen ? fmin(axis->low, value) : value;
        axis->high = axis->seen ? fmax(axis->high, value) : value;
        if (value > 1 / largest_drawn &&
            (axis->least_positive == 0 || value < axis->least_positive))
            axis->least_positive = value;
        axis->seen = true;
    }
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double span) {
    double rough = span / WANTED_STEPS, unit = pow(10, floor(log10(rough)));
    return unit * (rough <= 1.3 * unit   ? 1
                   : rough <= 2.8 * unit ? 2
                   : rough <= 6.5 * unit ? 5
                                         : 10);
}

static void place_ticks(Axis *axis, double low, double high, double step, double base) {
    double first = ceil(low / step - 1e-9);
    for (size_t i = 0; i < MOST_TICKS && (first + (double)i) * step <= high + 1e-9 * step; i++) {
        double tick = (first + (double)i) * step + 0.0; /* never -0 */
        axis->ticks[axis->tick_count++] = base > 0 ? pow(base, tick) : tick;
    }
}

static void settle_logarithmic(Axis *axis) {
    double base = axis->scale == SCALE_DOUBLING ? 2 : 10;
    double low = log(axis->least_positive) / log(base), high = log(axis->high) / log(base);
    double margin = fmax(padding * (high - low), 0.05);
    low -= axis->low == 0 ? fmax(margin, 0.3) : margin;
    high += margin;
    if (base == 10 && floor(high) <= ceil(low)) /* one tick would give no scale */
        low = floor(low);
    place_ticks(axis, low, high, fmax(1, round_step(high - low - 1e-9) / (base == 2 ? 2 : 1)),
                base);
    axis->low = pow(base, low);
    axis->high = pow(base, fmin(high, log(1e308) / log(base)));
}

void axis_settle(Axis *axis) {
    bool wide = axis->scale == SCALE_LOG_IF_WIDE && axis->high > 30 * axis->least_positive;
    axis->log =
        (wide || axis->scale == SCALE_DOUBLING) && axis->low >= 0 && axis->least_positive > 0;
    if (axis->log) {
        settle_logarithmic(axis);
        return;
    }
    if (axis->scale == SCALE_FROM_ZERO)
        axis->low = fmin(axis->low, 0);
    double size = fmax(fabs(axis->low), fabs(axis->high)), span = axis->high - axis->low;
    double margin = span > 1e-12 * size && span > 1 / largest_drawn ? padding * span
                    : size > 1 / largest_drawn                      ? size / 10
                                                                    : 1;
    axis->low -= axis->scale == SCALE_FROM_ZERO && axis->low == 0 ? 0 : margin;
    axis->high += margin;
    double step = round_step(axis->high - axis->low);
    place_ticks(axis, axis->low, axis->high, axis->counts ? fmax(1, step) : step, 0);
}

double axis_share(const Axis *axis, double value) {
    if (!axis->log)
        return (value - axis->low) / (axis->high - axis->low);
    return (log(fmax(value, axis->low)) - log(axis->low)) / (log(axis->high) - log(axis->low));
}

void axis_tick_text(const Axis *axis, size_t tick, char *text, size_t size) {
    double value = axis->ticks[tick], largest = fmax(fabs(axis->low), fabs(axis->high));
    double step = axis->tick_count > 1 ? axis->ticks[1] - axis->ticks[0] : largest;
    /* Enough digits to tell neighbours apart. */
    int digits = axis->log ? 6 : (int)fmax(6, ceil(log10(largest / step)) + 1);
    bool powers =
        axis->log && axis->scale != SCALE_DOUBLING && (axis->low < 1e-4 || axis->high > 1e6);
    if (powers && lround(log10(value)) != 0)
        snprintf(text, size, "1e%ld", lround(log10(value)));
    else if (!axis->log && largest >= 1e6 && largest < 1e9 && step >= 1e4 && value != 0)
        snprintf(text, size, "%gM", value / 1e6);
    else
        snprintf(text, size, "%.*g", digits, value);
}
