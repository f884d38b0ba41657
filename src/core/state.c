#include "core/state.h"

#include "core/sizes.h"

#include <math.h>
#include <string.h>

void *state_add(State *state, const char *name, Element type, size_t count) {
    void *data = state->allocate ? state->allocate(state->allocator, count * element_size(type))
                                 : pool_reserve(state->pool, count, element_size(type));
    state_bind(state, name, type, count, data);
    if (state->arrays)
        state->arrays->added = true;
    return data;
}

double *state_add_ring(State *state, const char *name, size_t slots, size_t entry_count,
                       const int64_t *entries) {
    double *data = POOL_NEW(state->pool, double, slots *entry_count);
    state_bind(state, name, ELEMENT_F64, slots * entry_count, data);
    if (pool_ok(state->pool, &(Error){0})) {
        state->arrays->entries = entries;
        state->arrays->entry_count = entry_count;
    }
    return data;
}

void state_bind(State *state, const char *name, Element type, size_t count, void *data) {
    StateArray *array = POOL_NEW(state->pool, StateArray, 1);
    if (!array)
        return;
    *array = (StateArray){state->arrays, pool_text(state->pool, name, strlen(name)), type, count,
                          .data = data};
    state->arrays = array;
}

void state_slice(State *state, const StateArray *older, const Slice *slice) {
    for (StateArray *array = state->arrays; array != older; array = array->next)
        array->slice = array->added ? slice : NULL;
}

size_t state_used_bytes(const StateArray *array) {
    double filled =
        array->entries ? (double)*array->entries * (double)array->entry_count : INFINITY;
    return (size_t)fmin((double)array->count, filled) * element_size(array->type);
}

size_t state_copy(const StateArray *array, void *to, const void *from) {
    const Slice *slice = array->slice;
    size_t size = element_size(array->type), used = state_used_bytes(array) / size;
    size_t chunk = slice ? slice->chunk : used, equal = (array->count - used) * size;
    for (size_t i = 0; i < (slice ? slice->count : 1); i++) {
        size_t first = slice ? slice->chunks[i] * chunk : 0, at = first * size;
        size_t bytes = size_min(chunk, array->count - first) * size;
        if (memcmp((char *)to + at, (const char *)from + at, bytes) != 0)
            memcpy((char *)to + at, (const char *)from + at, bytes);
        else
            equal += bytes;
    }
    return equal;
}

void state_gather(const State *state, bool to_all) {
    for (const StateArray *array = state->arrays; array; array = array->next)
        if (array->slice)
            array->slice->gather(array->slice, array->data, to_all);
}

void state_limit(State *state, double least, double most) {
    if (!state->arrays)
        return;
    state->arrays->least = least;
    state->arrays->most = most;
}

void state_allow_missing(State *state) {
    if (state->arrays)
        state->arrays->optional = true;
}
