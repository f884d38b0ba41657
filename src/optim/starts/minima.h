/* The distinct points at which starts ended, the best first. Local. */
#ifndef SCREE_OPTIM_STARTS_MINIMA_H
#define SCREE_OPTIM_STARTS_MINIMA_H

#include "optim/method.h"
#include "optim/starts/scatter.h"

/* Only doubles, so that it is saved and sent as one array. */
typedef struct {
    double value;     /* J */
    double violation; /* of the constraints; 0 if they are met */
    double verdict;   /* the best Verdict of the starts that ended here */
    double count;
    double x[];
} Minimum;

typedef struct {
    const Scatter *scatter;
    size_t size, capacity;
    double closeness; /* points this near, relatively, are one */
    double *rows;
    int64_t count;
} Minima;

static inline size_t minimum_bytes(size_t size) {
    return sizeof(Minimum) + size * sizeof(double);
}

/* Failures show in pool_ok. */
void minima_register(Minima *self, const Scatter *scatter, double closeness, State *state);
Minimum *minima_at(const Minima *self, size_t index);
/* Tells whether its point is now the best. When the list is full, the worst is forgotten. */
bool minima_add(Minima *self, const Minimum *found);
/* Adds "minima": those where a solver came to rest, within the constraints. */
void minima_describe(const Minima *self, json_t *summary);

#endif
