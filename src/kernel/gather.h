/* Turning rows of any stored type into rows of reals, and checking them. */
#ifndef SCREE_KERNEL_GATHER_H
#define SCREE_KERNEL_GATHER_H

#include "core/element.h"
#include "kernel/simd.h"

#include <stdbool.h>

/* `count` rows of `width` values, whose starts are `stride` values apart. */
typedef struct {
    const void *values;
    size_t stride, width;
    const size_t *index; /* which rows, counted from `first`; NULL for consecutive ones */
    size_t first, count;
    const double *shift, *factor; /* by column, both or neither: (v - shift) * factor, in F64 */
} Gather;

typedef void GatherFunction(const Gather *from, void *to, size_t to_stride);

typedef struct {
    GatherFunction *to_f64[ELEMENT_U8 + 1], *to_f32[ELEMENT_U8 + 1]; /* by stored element */
    void (*widen_halves)(const uint16_t *halves, void *floats, size_t count); /* of any alignment */
    /* Of F32 or F64 values, the largest size: not finite if one is not. Of integers, a bound. */
    double (*largest)(const void *values, Element element, size_t count);
    bool (*all_below)(const int32_t *values, size_t count, int32_t limit); /* and not negative */
    /* A sum of one term for each value and its position, so it may be taken in any pieces. */
    uint64_t (*hash)(const double *values, size_t count, uint64_t key, uint64_t position);
} GatherKernels;

SIMD_DECLARE(GatherKernels, gather_kernels)

static inline GatherFunction *gather_function(Element stored, Element real) {
    const GatherKernels *kernels = gather_kernels();
    return real == ELEMENT_F32 ? kernels->to_f32[stored] : kernels->to_f64[stored];
}

/* One value, for code that is not hot. */
static inline double element_get(const void *array, Element element, size_t index) {
    double value;
    Gather one = {.values = array, .stride = 1, .width = 1, .first = index, .count = 1};
    gather_function(element, ELEMENT_F64)(&one, &value, 1);
    return value;
}

#endif
