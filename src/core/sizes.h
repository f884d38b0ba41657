/* Arithmetic on counts. */
#ifndef SCREE_CORE_SIZES_H
#define SCREE_CORE_SIZES_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t size_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t size_clamp(size_t value, size_t least, size_t most) {
    return size_min(size_max(value, least), most);
}

static inline size_t divide_up(size_t count, size_t unit) {
    return (count + unit - 1) / unit;
}

static inline size_t round_up(size_t count, size_t unit) {
    return divide_up(count, unit) * unit;
}

/* Where part `index` starts when `total` items are cut into `parts` even ones:
 * floor(index * total / parts), without overflow. */
static inline size_t part_start(size_t total, size_t parts, size_t index) {
    return index * (total / parts) + index * (total % parts) / parts;
}

#endif
