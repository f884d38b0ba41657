/* Any rows of a shard, held in ascending order in a slab of their own. Local. */
#ifndef SCREE_DATA_SHARD_WINDOW_H
#define SCREE_DATA_SHARD_WINDOW_H

#include "data/shard/shard.h"

/* The rows wanted among 64 neighbours. Its memory follows the window's size, not the shard's. */
typedef struct {
    size_t number; /* the first row over 64, plus 1; 0 for a free slot */
    uint64_t rows;
    size_t place; /* of the first, in the slab */
} RowGroup;

typedef struct {
    Pool pool;
    RowGroup *groups; /* a hash table */
    size_t slots, group_count;
    Slab *slab;
} Window;

/* Replaces the rows wanted. */
bool window_want(Window *window, Rows rows, Error *error);
bool window_wants(const Window *window, Rows rows);
/* Reads the rows wanted, for which the slab must have room, and one more at least. */
bool window_fill(Window *window, const Shard *shard, Error *error);

static inline RowGroup *window_group(const Window *window, size_t row) {
    size_t number = row / 64 + 1, slot = number * 0x9e3779b97f4a7c15U >> 32;
    while (window->groups[slot &= window->slots - 1].number &&
           window->groups[slot].number != number)
        slot++;
    return &window->groups[slot];
}

static inline size_t window_place(const Window *window, size_t row) {
    const RowGroup *group = window_group(window, row);
    return group->place + bit_count(group->rows & ~(UINT64_MAX << row % 64));
}

#endif
