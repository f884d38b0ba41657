#include "kernel/update.h"

#include "kernel/simd/lanes.h"

#include <stdbool.h>
#include <string.h>
#include <tgmath.h>

/* The averages of a parameter with no gradient decay into denormals, which are slow on x86. */
#ifdef __SSE2__
#include <xmmintrin.h>

static unsigned flush_denormals(void) {
    enum { FLUSH_RESULTS = 0x8000, FLUSH_INPUTS = 0x40 };
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | FLUSH_RESULTS | FLUSH_INPUTS);
    return mode;
}

static void restore_mode(unsigned mode) {
    _mm_setcsr(mode);
}
#else
static unsigned flush_denormals(void) {
    return 0;
}

static void restore_mode(unsigned mode) {
    (void)mode;
}
#endif

#define REAL double
#define LANES F64_LANES
#define NAMED(name) name##_f64
#include "kernel/simd/update.inc"

#define REAL float
#define LANES F32_LANES
#define NAMED(name) name##_f32
#include "kernel/simd/update.inc"

const UpdateKernels SIMD_TABLE(update_kernels) = {
    {[ELEMENT_F64] = update_f64, [ELEMENT_F32] = update_f32}};
