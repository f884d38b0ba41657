#include "comm/messages.h"

#include "comm/links.h"

#include <unistd.h>

enum { TAG = 1 }; /* the blocking messages have 0 */

struct Messages {
    Comm *comm;
    MPI_Request *requests;
    int count;
};

Messages *messages_create(Comm *comm, size_t most, Pool *pool) {
    Messages messages = {comm, .requests = POOL_NEW(pool, MPI_Request, most)};
    return pool_copy(pool, &messages, 1, sizeof messages);
}

void messages_send(Messages *self, const void *data, size_t bytes, int to) {
    double began = begin_call();
    MPI_Isend(data, (int)bytes, MPI_BYTE, to, TAG, self->comm->links->mpi,
              &self->requests[self->count++]);
    end_call(self->comm, began, bytes);
}

void messages_receive(Messages *self, void *data, size_t most_bytes, int from) {
    double began = begin_call();
    MPI_Irecv(data, (int)most_bytes, MPI_BYTE, from, TAG, self->comm->links->mpi,
              &self->requests[self->count++]);
    end_call(self->comm, began, 0);
}

bool messages_advance(Messages *self) {
    double began = begin_call();
    int done;
    MPI_Testall(self->count, self->requests, &done, MPI_STATUSES_IGNORE);
    end_call(self->comm, began, 0);
    return done;
}

void messages_doze(Messages *self, double nap) {
    while (!messages_advance(self)) {
        double began = begin_call();
        usleep((useconds_t)(1e6 * nap));
        end_call(self->comm, began, 0);
    }
}

void messages_wait(Messages *self) {
    double began = begin_call();
    MPI_Waitall(self->count, self->requests, MPI_STATUSES_IGNORE);
    self->count = 0;
    end_call(self->comm, began, 0);
}
