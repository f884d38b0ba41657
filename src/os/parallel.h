/* The threads of one rank. */
#ifndef SCREE_OS_PARALLEL_H
#define SCREE_OS_PARALLEL_H

#include <sched.h>
#include <stddef.h>

/* From now on thread i of parallel_run, but for the caller, keeps to cores[i]. They are borrowed.
 */
void parallel_bind(const cpu_set_t *cores, size_t threads);

/* The caller's OpenMP threads serve nobody else, so their cores may be narrowed. */
void parallel_own_threads(void);

void parallel_run_several(size_t tasks, void (*task)(void *context, size_t index), void *context);

/* Runs task(context, 0 .. tasks - 1), side by side where cores are free, so no task may wait for
 * another. Task 0 runs on the calling thread. */
static inline void parallel_run(size_t tasks, void (*task)(void *context, size_t index),
                                void *context) {
    if (tasks == 1)
        task(context, 0);
    else if (tasks > 1)
        parallel_run_several(tasks, task, context);
}

/* How many of the threads are worth waking for about this many floating-point operations. */
static inline size_t parallel_tasks(int threads, double flops) {
    double worthwhile = flops / 2e5;
    return worthwhile >= threads ? (size_t)threads : worthwhile < 1 ? 1 : (size_t)worthwhile;
}

#endif
