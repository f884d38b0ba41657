/* Values at points around a centre, for the zeroth-order methods. */
#ifndef SCREE_OPTIM_ZEROTH_PROBE_H
#define SCREE_OPTIM_ZEROTH_PROBE_H

#include "optim/method.h"

enum { MOST_PROBES = 4096 };

typedef struct {
    Objective *objective;
    size_t capacity;
    double *points;
} Probe;

/* Moves `point`, which arrives as the centre, to the place of that index. */
typedef void Placer(const void *context, size_t index, double *point);

/* Local. Failures show in pool_ok. */
Probe probe_create(const Solve *solve);
/* Collective. J at the points, projected into the bounds; infinity where a point is rejected. */
bool probe_values(Probe *probe, const double *centre, size_t count, Placer *place,
                  const void *context, double *values, Error *error);

/* --probes, or else a default: `spread` where the ranks can share points, else `alone`. It never
 * depends on the number of ranks, and so neither does the result. */
size_t probe_count(const Solve *solve, size_t spread, size_t alone);

/* How far parameter i, now at `value`, may move up (sign > 0) or down. */
static inline double room_to_bound(const Objective *objective, size_t i, double value, int sign) {
    if (!objective->lower)
        return INFINITY;
    return sign > 0 ? objective->upper[i] - value : value - objective->lower[i];
}

/* The sign of the side that has more room. */
static inline int roomier_side(const Objective *objective, size_t i, double value) {
    return room_to_bound(objective, i, value, 1) >= room_to_bound(objective, i, value, -1) ? 1 : -1;
}

/* Ends the run, and tells so, if J has fallen so far that it can have no minimum. */
bool probe_is_bottomless(double value, Step *step);

#endif
