#include "os/parallel.h"

#include "os/clock.h"

#include <math.h>
#include <omp.h>
#include <stdbool.h>

/* On a busy machine a thread may wait a whole time slice for its core, and every join waits with
 * it. So after stalls the caller works alone for a while, which gives the same results. */
static const double stall_seconds = 5e-4, rest_per_stall = 20, longest_rest = 0.5;
static _Thread_local double alone_until, wary_until;
static _Thread_local bool must_part_threads;

static const cpu_set_t *thread_cores;
static size_t bound_threads;

void parallel_bind(const cpu_set_t *cores, size_t threads) {
    thread_cores = cores;
    bound_threads = threads;
}

/* OpenMP ends and starts its threads as teams shrink and grow, so each binds itself. */
static void keep_to_cores(void) {
    static _Thread_local size_t bound_as;
    size_t thread = (size_t)omp_get_thread_num();
    if (thread > 0 && thread < bound_threads && thread != bound_as) {
        sched_setaffinity(0, sizeof *thread_cores, &thread_cores[thread]);
        bound_as = thread;
    }
}

void parallel_own_threads(void) {
    must_part_threads = true;
}

/* Where a team fills the cores, a virtual machine often starts or wakes a thread on its caller's
 * core, and each then spins for a time slice while it waits for the other. So the threads give that
 * core up. They do so in a team that outnumbers the cores, since OpenMP does not spin in one. */
static void part_threads(size_t tasks) {
    int callers_core = sched_getcpu();
    if (tasks < (size_t)omp_get_num_procs() || callers_core < 0)
        return;
    must_part_threads = false;
#pragma omp parallel num_threads((int)tasks + 1)
    {
        cpu_set_t cores;
        if (omp_get_thread_num() > 0 && sched_getaffinity(0, sizeof cores, &cores) == 0) {
            CPU_CLR((size_t)callers_core, &cores);
            sched_setaffinity(0, sizeof cores, &cores); /* which refuses to leave it none */
        }
    }
}

/* A first stall may be an accident, such as a thread's start. */
static void note_stall(double lost, double now) {
    bool repeats = now < wary_until;
    alone_until = now + (repeats ? fmin(rest_per_stall * lost, longest_rest) : 0);
    wary_until = alone_until + longest_rest;
}

void parallel_run_several(size_t tasks, void (*task)(void *context, size_t index), void *context) {
    if (must_part_threads && !bound_threads)
        part_threads(tasks);
    double began = clock_now(), worked = 0;
    if (began < alone_until) {
        for (size_t index = 0; index < tasks; index++)
            task(context, index);
        return;
    }
#pragma omp parallel for schedule(static, 1) num_threads((int)tasks) reduction(+ : worked)
    for (size_t index = 0; index < tasks; index++) {
        keep_to_cores();
        double task_began = clock_now();
        task(context, index);
        worked += clock_now() - task_began;
    }
    double ended = clock_now(), lost = ended - began - worked;
    if (lost > stall_seconds)
        note_stall(lost, ended);
}
