/* Numbers too small for full precision cost many processors a hundred cycles each. A network's
 * gradients are full of them, and lose nothing if they count as zero. */
#ifndef SCREE_KERNEL_DENORMALS_H
#define SCREE_KERNEL_DENORMALS_H

#ifdef __x86_64__
#include <xmmintrin.h>

/* For this thread, until denormals_restore is given the result. */
static inline unsigned denormals_flush(void) {
    enum { FLUSH_RESULTS = 1 << 15, FLUSH_OPERANDS = 1 << 6 };
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | FLUSH_RESULTS | FLUSH_OPERANDS);
    return mode;
}

static inline void denormals_restore(unsigned mode) {
    _mm_setcsr(mode);
}

#else

static inline unsigned denormals_flush(void) {
    return 0;
}

static inline void denormals_restore(unsigned mode) {
    (void)mode;
}

#endif
#endif
