/* Long work that ranks do apart, such as simulations. A rank that is done sleeps where MPI would
 * spin, and a stop request on any rank reaches those that are still busy. */
#ifndef SCREE_COMM_VIGIL_H
#define SCREE_COMM_VIGIL_H

#include "comm/comm.h"

typedef struct Vigil Vigil;

/* Local. Failures show in pool_ok. */
Vigil *vigil_create(Comm *comm, Pool *pool);
/* Every rank begins and ends each vigil, and makes no other collective call in between. */
void vigil_begin(Vigil *self);
/* Local and cheap: whether to give up the work. Work of a few hundredths of a second never must. */
bool vigil_says_stop(Vigil *self);
/* Returns when no rank is busy. */
void vigil_end(Vigil *self);

#endif
