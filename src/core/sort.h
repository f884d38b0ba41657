/* Sorting into ascending order. */
#ifndef SCREE_CORE_SORT_H
#define SCREE_CORE_SORT_H

#include <stddef.h>

void sort_reals(double *values, size_t count);
void sort_sizes(size_t *values, size_t count);

#endif
