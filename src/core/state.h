/* The named arrays that make up a run's progress. One writer saves and restores them all, so
 * whatever registers here resumes with no code of its own. Every rank holds the same values. */
#ifndef SCREE_CORE_STATE_H
#define SCREE_CORE_STATE_H

#include "core/element.h"
#include "core/pool.h"

typedef struct StateArray {
    struct StateArray *next;
    const char *name; /* a path below /state, as "lbfgs/steps"; part of the file format */
    Element type;
    size_t count;
    void *data;
    double least, most; /* of a single number; equal where it may be anything */
    bool optional;      /* see state_allow_missing */
} StateArray;

typedef struct {
    Pool *pool; /* failures show in pool_ok */
    StateArray *arrays;
    /* Where set, state_add takes its zeroed memory from here: memory that a node's ranks share. */
    void *(*allocate)(void *allocator, size_t bytes);
    void *allocator;
} State;

/* Allocates a zeroed array and registers it. */
void *state_add(State *state, const char *name, Element type, size_t count);
/* Registers memory that the caller keeps. */
void state_bind(State *state, const char *name, Element type, size_t count, void *data);

/* A resumed run refuses other values of the number that was registered last. */
void state_limit(State *state, double least, double most);
/* Older run files lack the array that was registered last; it then resumes as it was created. */
void state_allow_missing(State *state);

static inline void state_real(State *state, const char *name, double *value) {
    state_bind(state, name, ELEMENT_F64, 1, value);
}

#define STATE_MOST_COUNT 0x1p53

/* A count, unless state_limit follows. */
static inline void state_integer(State *state, const char *name, int64_t *value) {
    state_bind(state, name, ELEMENT_I64, 1, value);
    state_limit(state, 0, STATE_MOST_COUNT);
}

#endif
