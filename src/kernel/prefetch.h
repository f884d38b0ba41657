/* Hints that move memory into this core's cache while other work goes on. */
#ifndef SCREE_KERNEL_PREFETCH_H
#define SCREE_KERNEL_PREFETCH_H

#include <stddef.h>

enum { PREFETCH_LINE = 64 };

static inline void prefetch_to_read(const void *memory, size_t bytes) {
    for (size_t line = bytes / PREFETCH_LINE; line-- > 0;)
        __builtin_prefetch((const char *)memory + line * PREFETCH_LINE);
}

/* Also takes it from the other cores' caches, which stores would do one line at a time. */
static inline void prefetch_to_write(const void *memory, size_t bytes) {
    for (size_t at = 0; at < bytes; at += PREFETCH_LINE)
#ifdef __x86_64__
        __asm__ volatile("prefetchw %0" : : "m"(((const char *)memory)[at]));
#else
        __builtin_prefetch((const char *)memory + at, 1);
#endif
}

#endif
