/* The sole right to write a file, held through FILE.lock; private to src/store. */
#ifndef SCREE_STORE_CLAIM_H
#define SCREE_STORE_CLAIM_H

#include "core/log.h"
#include "core/pool.h"

typedef struct Claim Claim;

/* Holds until the pool is released. A dead job's claim is taken over. */
Claim *claim_take(const char *path, Pool *pool, const Log *log, Error *error);
/* Fails if another job has taken over since, as one may after this one was frozen. */
bool claim_holds(const Claim *claim, Error *error);

#endif
