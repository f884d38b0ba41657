/* The threads of one rank. */
#ifndef SCREE_CORE_PARALLEL_H
#define SCREE_CORE_PARALLEL_H

#include <stddef.h>

/* Runs task(context, 0 .. tasks - 1) side by side. Task 0 runs on the calling thread. */
static inline void parallel_run(size_t tasks, void (*task)(void *context, size_t index),
                                void *context) {
    if (tasks == 1) {
        task(context, 0);
        return;
    }
#pragma omp parallel for schedule(static, 1) num_threads((int)tasks)
    for (size_t index = 0; index < tasks; index++)
        task(context, index);
}

/* How many of the threads are worth waking for about this many floating-point operations. */
static inline size_t parallel_tasks(int threads, double flops) {
    double worthwhile = flops / 2e5;
    return worthwhile >= threads ? (size_t)threads : worthwhile < 1 ? 1 : (size_t)worthwhile;
}

#endif
