/* An update rule on all the rows, with no --lr: each rate is tried, and taken back if J rises. */
#ifndef SCREE_OPTIM_RULES_RATE_SEARCH_H
#define SCREE_OPTIM_RULES_RATE_SEARCH_H

#include "optim/rules/updater.h"

typedef struct RateSearch RateSearch;

/* As a Method's three functions. x must be F64. Failures to create show in pool_ok. */
RateSearch *rate_search_create(const Solve *solve, Updater *updater);
bool rate_search_start(RateSearch *self, Error *error);
bool rate_search_step(RateSearch *self, Step *step, Error *error);

#endif
