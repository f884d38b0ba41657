/* One-word UDP messages among a job's ranks, outside MPI; private to src/comm. */
#ifndef SCREE_COMM_DATAGRAM_H
#define SCREE_COMM_DATAGRAM_H

#include "comm/comm.h"

typedef struct Datagrams Datagrams;

/* Collective. A rank that gets no socket sends and receives nothing. */
Datagrams *datagrams_open(Comm *comm, Pool *pool, Error *error);
/* The rest are local, thread-safe and may lose messages. A word is never 0. */
void datagram_send(const Datagrams *datagrams, int to, uint64_t word);
/* The next word, or 0 when none came in time. */
uint64_t datagram_receive(const Datagrams *datagrams, int milliseconds);
const char *datagram_host(const Datagrams *datagrams, int rank);

#endif
