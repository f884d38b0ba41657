/* The named arrays that make up a run's progress. One writer saves and restores them all, so
 * whatever registers here resumes with no code of its own. Every rank holds the same values,
 * or its slice of them. */
#ifndef SCREE_CORE_STATE_H
#define SCREE_CORE_STATE_H

#include "core/element.h"
#include "core/pool.h"

/* The chunks of an array that this rank keeps up to date. Its other pages are never touched. */
typedef struct Slice {
    size_t chunk;         /* elements; an array's last may have fewer */
    const size_t *chunks; /* their numbers */
    size_t count;
    /* Collective. Completes the array on rank 0, or on all ranks. */
    void (*gather)(const struct Slice *self, void *array, bool to_all);
} Slice;

typedef struct StateArray {
    struct StateArray *next;
    const char *name; /* a path below /state, as "lbfgs/steps"; part of the file format */
    Element type;
    size_t count;
    void *data;
    double least, most;     /* of a single number; equal where it may be anything */
    bool optional;          /* see state_allow_missing */
    bool added;             /* by state_add */
    const Slice *slice;     /* NULL if this rank holds it whole */
    const int64_t *entries; /* of a ring, so far; else NULL */
    size_t entry_count;     /* numbers in one of them */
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
/* Likewise for a ring of `slots` entries, whose unused room a copy skips. `entries` counts those
 * that were added. It must be registered later, which restores it first. */
double *state_add_ring(State *state, const char *name, size_t slots, size_t entry_count,
                       const int64_t *entries);
/* Registers memory that the caller keeps. */
void state_bind(State *state, const char *name, Element type, size_t count, void *data);

/* This rank holds only a slice of the arrays that state_add has made since `older`. */
void state_slice(State *state, const StateArray *older, const Slice *slice);
/* From the array's start: those that hold progress. */
size_t state_used_bytes(const StateArray *array);
/* Copies what this rank holds of an array, between two places that each have room for it all. It
 * skips what is equal, since comparing zeros takes no fresh pages, and gives those bytes. */
size_t state_copy(const StateArray *array, void *to, const void *from);
/* Collective. Before the arrays are saved: Slice.gather for those that need it. */
void state_gather(const State *state, bool to_all);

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
