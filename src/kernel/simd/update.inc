/* The update in one precision. update.c includes it with REAL, ELEMENT, LANES and NAMED defined. */

#include "kernel/update_element.inc"

/* The parts are constants once this is inlined, so each rule gets a loop of its own. */
__attribute__((always_inline)) static inline double NAMED(sweep)(UpdateFactors factors, REAL shrink,
                                                                 UpdateArrays arrays, size_t begin,
                                                                 size_t end, GradientSum gradient,
                                                                 UpdateParts parts) {
    const REAL *half = gradient.first, *other_half = gradient.second,
               factor = (REAL)gradient.factor;
    REAL changes[LANES] = {0};
    for (size_t first = begin; first < end; first += LANES) {
#pragma omp simd
        for (size_t lane = 0; lane < LANES; lane++) {
            size_t i = first + lane;
            REAL g = (half[i - begin] + other_half[i - begin]) * factor;
            REAL change = NAMED(update_element)(factors, shrink, arrays, parts, i, g);
            changes[lane] += change * change;
        }
    }
    double change = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        change += changes[lane];
    return change;
}

/* Never inlined, so that the same instructions serve whole vectors and the padded rest. */
__attribute__((noinline)) static double NAMED(vectors)(const UpdateFactors *factors, REAL shrink,
                                                       const UpdateArrays *arrays, size_t begin,
                                                       size_t end, GradientSum gradient) {
#define SWEEP(...) \
    NAMED(sweep)(*factors, shrink, *arrays, begin, end, gradient, (UpdateParts){__VA_ARGS__})
#define BY_LIMITS(...) (arrays->l1 ? SWEEP(__VA_ARGS__, true) : SWEEP(__VA_ARGS__, false))
    if (arrays->mean)
        return arrays->squares ? BY_LIMITS(true, true) : BY_LIMITS(true, false);
    return arrays->squares ? BY_LIMITS(false, true) : BY_LIMITS(false, false);
#undef BY_LIMITS
#undef SWEEP
}

static inline REAL *NAMED(pad)(const REAL *array, size_t begin, size_t count, REAL *padded) {
    if (!array)
        return NULL;
    memset(padded, 0, LANES * sizeof *padded);
    return memcpy(padded, array + begin, count * sizeof *padded);
}

static inline void NAMED(unpad)(const REAL *padded, size_t begin, size_t count, REAL *array) {
    if (array)
        memcpy(array + begin, padded, count * sizeof *padded);
}

static double NAMED(rest)(const UpdateFactors *factors, REAL shrink, const UpdateArrays *arrays,
                          size_t begin, size_t count, GradientSum gradient) {
    REAL room[8][LANES];
    UpdateArrays padded = {.x = NAMED(pad)(arrays->x, begin, count, room[0]),
                           .mean = NAMED(pad)(arrays->mean, begin, count, room[1]),
                           .squares = NAMED(pad)(arrays->squares, begin, count, room[2]),
                           .l1 = NAMED(pad)(arrays->l1, begin, count, room[3]),
                           .lower = NAMED(pad)(arrays->lower, begin, count, room[4]),
                           .upper = NAMED(pad)(arrays->upper, begin, count, room[5])};
    gradient.first = NAMED(pad)(gradient.first, 0, count, room[6]);
    gradient.second = NAMED(pad)(gradient.second, 0, count, room[7]);
    double change = NAMED(vectors)(factors, shrink, &padded, 0, LANES, gradient);
    NAMED(unpad)(room[0], begin, count, arrays->x);
    NAMED(unpad)(room[1], begin, count, arrays->mean);
    NAMED(unpad)(room[2], begin, count, arrays->squares);
    return change;
}

static double NAMED(update)(const UpdateFactors *factors, double shrink, const UpdateArrays *arrays,
                            size_t begin, size_t end, GradientSum gradient) {
    size_t rest = (end - begin) % LANES, middle = end - rest;
    if (!gradient.second)
        gradient = (GradientSum){gradient.first, gradient.first, gradient.factor / 2};
    unsigned mode = denormals_flush(); /* averages decay into them where there is no gradient */
    double change = NAMED(vectors)(factors, (REAL)shrink, arrays, begin, middle, gradient);
    if (rest)
        change += NAMED(rest)(factors, (REAL)shrink, arrays, middle, rest,
                              gradient_from(gradient, ELEMENT, middle - begin));
    denormals_restore(mode);
    return change;
}

#undef REAL
#undef ELEMENT
#undef LANES
#undef NAMED
