/* Messages between pairs of ranks, which travel while the ranks do other work. All is local. A
 * rank must ask for another's messages in the order in which that one sends them. */
#ifndef SCREE_COMM_MESSAGES_H
#define SCREE_COMM_MESSAGES_H

#include "comm/comm.h"

typedef struct Messages Messages;

/* For at most this many at a time, each under 2 GB. NULL shows in pool_ok. */
Messages *messages_create(Comm *comm, size_t most, Pool *pool);
/* The data are in use until messages_wait. */
void messages_send(Messages *self, const void *data, size_t bytes, int to);
void messages_receive(Messages *self, void *data, size_t most_bytes, int from);
/* Lets MPI move them on, which most libraries do only within a call. Tells whether all are done. */
bool messages_advance(Messages *self);
/* Until then, with naps of so many seconds, where MPI would keep the core busy. */
void messages_doze(Messages *self, double nap);
void messages_wait(Messages *self);

#endif
