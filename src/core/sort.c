#include "core/sort.h"

#include <stdlib.h>

static int compare_reals(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static int compare_sizes(const void *a, const void *b) {
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    return (left > right) - (left < right);
}

void sort_reals(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_reals);
}

void sort_sizes(size_t *values, size_t count) {
    qsort(values, count, sizeof *values, compare_sizes);
}
