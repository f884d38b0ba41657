#include "core/state.h"

void *state_add(State *state, const char *name, Element type, size_t count) {
    void *data = state->allocate ? state->allocate(state->allocator, count * element_size(type))
                                 : pool_reserve(state->pool, count, element_size(type));
    state_bind(state, name, type, count, data);
    return data;
}

void state_bind(State *state, const char *name, Element type, size_t count, void *data) {
    StateArray *array = POOL_NEW(state->pool, StateArray, 1);
    if (!array)
        return;
    *array = (StateArray){state->arrays, pool_format(state->pool, "%s", name), type, count,
                          .data = data};
    state->arrays = array;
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
