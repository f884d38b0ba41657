/* One axis of a chart: its range, and ticks at round numbers. */
#ifndef SCREE_REPORT_PAGE_AXIS_H
#define SCREE_REPORT_PAGE_AXIS_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    SCALE_LINEAR,
    SCALE_FROM_ZERO,
    SCALE_LOG_IF_WIDE, /* where no value is negative and they span over a factor of 30 */
    SCALE_DOUBLING     /* logarithmic, with ticks at powers of two */
} Scale;

enum { MOST_TICKS = 12 };

typedef struct {
    const char *label;
    Scale scale;
    bool counts; /* ticks fall on whole numbers */
    /* Found by axis_include and axis_settle. */
    bool seen, log;
    double low, high, least_positive;
    double ticks[MOST_TICKS];
    size_t tick_count;
} Axis;

void axis_include(Axis *axis, const double *values, size_t count);
void axis_settle(Axis *axis);
/* From 0 at `low` to 1 at `high`. A 0 on a logarithmic axis lies at its edge. */
double axis_share(const Axis *axis, double value);
void axis_tick_text(const Axis *axis, size_t tick, char *text, size_t size);

#endif
