#include "run/snapshot.h"

#include "os/clock.h"

#include <string.h>

/* Copies take at most a three-hundredth of the time. */
enum { TIME_PER_COPY_TIME = 300 };
/* About the speed of writing to pages for the first time. */
static const double fresh_bytes_per_second = 2e9;

static size_t array_bytes(const StateArray *array) {
    return array->count * element_size(array->type);
}

static size_t trace_bytes(const Trace *trace) {
    return (size_t)trace->count * sizeof(TraceRow);
}

void snapshot_init(Snapshot *snapshot, const State *state, const Trace *trace, Comm *comm) {
    *snapshot = (Snapshot){.state = state, .trace = trace, .comm = comm};
    size_t bytes = TRACE_MOST_ROWS * sizeof(TraceRow);
    for (const StateArray *array = state->arrays; array; array = array->next) {
        bytes += array_bytes(array);
        snapshot->sliced |= array->slice != NULL;
    }
    if (comm->rank == 0 || snapshot->sliced)
        snapshot->copy = pool_scratch(state->pool, bytes, 1);
}

bool snapshot_is_due(const Snapshot *snapshot, double now) {
    Comm *comm = snapshot->comm;
    bool due = comm->rank == 0 && now >= snapshot->due;
    if (!snapshot->sliced)
        return due;
    comm->asked |= due ? FLAG_COPY : 0;
    return comm->raised & FLAG_COPY || snapshot->due == 0;
}

void snapshot_take(Snapshot *snapshot) {
    Comm *comm = snapshot->comm;
    double began = clock_now(), put_off = 0;
    char *place = snapshot->copy;
    if (!place)
        return;
    for (const StateArray *array = snapshot->state->arrays; array; array = array->next) {
        if (array->slice || comm->rank == 0)
            put_off += (double)state_copy(array, place, array->data) / fresh_bytes_per_second;
        place += array_bytes(array);
    }
    if (comm->rank == 0)
        memcpy(place, snapshot->trace->rows, trace_bytes(snapshot->trace));
    snapshot->due = began + TIME_PER_COPY_TIME * (clock_now() - began + put_off);
    comm->asked &= ~(unsigned)FLAG_COPY;
    comm->raised &= ~(unsigned)FLAG_COPY;
}

static void hand_out(const char *place, void *data, size_t bytes, Comm *comm) {
    bool holds = place && comm->rank == 0;
    comm_broadcast(comm, holds ? (char *)place : data, bytes, 0);
    if (holds)
        memcpy(data, place, bytes);
}

void snapshot_restore(const Snapshot *snapshot) {
    Comm *comm = snapshot->comm;
    const char *place = snapshot->copy;
    comm_barrier(comm); /* ranks may share these arrays */
    for (const StateArray *array = snapshot->state->arrays; array; array = array->next) {
        if (array->slice)
            state_copy(array, array->data, place);
        else
            hand_out(place, array->data, state_used_bytes(array), comm);
        place = place ? place + array_bytes(array) : NULL;
    }
    hand_out(place, snapshot->trace->rows, trace_bytes(snapshot->trace), comm);
    comm_barrier(comm);
}
