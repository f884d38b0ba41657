#include "train/snapshot.h"

#include "core/clock.h"
#include "core/sizes.h"

#include <string.h>

enum { TIME_PER_COPY_TIME = 300 };

static size_t array_bytes(const StateArray *array) {
    return array->count * element_size(array->type);
}

void snapshot_init(Snapshot *snapshot, const State *saved, const State *unsaved, const Comm *comm) {
    *snapshot = (Snapshot){.states = {saved, unsaved}};
    size_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(snapshot->states); i++)
        for (const StateArray *array = snapshot->states[i]->arrays; array; array = array->next)
            bytes += array_bytes(array);
    if (comm->rank == 0)
        snapshot->copy = pool_alloc(saved->pool, bytes, 1);
}

void snapshot_take(Snapshot *snapshot) {
    double began = clock_now();
    char *place = snapshot->copy;
    for (size_t i = 0; place && i < COUNT_OF(snapshot->states); i++)
        for (const StateArray *array = snapshot->states[i]->arrays; array; array = array->next)
            place = mempcpy(place, array->data, array_bytes(array));
    snapshot->due = began + TIME_PER_COPY_TIME * (clock_now() - began);
}

void snapshot_restore(const Snapshot *snapshot, Comm *comm) {
    char *place = snapshot->copy;
    comm_barrier(comm); /* ranks may share these arrays */
    for (size_t i = 0; i < COUNT_OF(snapshot->states); i++)
        for (const StateArray *array = snapshot->states[i]->arrays; array; array = array->next) {
            comm_broadcast(comm, place ? place : array->data, array_bytes(array), 0);
            if (place) {
                memcpy(array->data, place, array_bytes(array));
                place += array_bytes(array);
            }
        }
    comm_barrier(comm);
}
