/* Preloaded into Debian's MPICH, whose waiting ranks spin. With more ranks than cores, each message
 * would then cost a time slice. This does what Open MPI's mpi_yield_when_idle does. */
#include <dlfcn.h>
#include <sched.h>

unsigned ucp_worker_progress(void *worker) {
    static unsigned (*progress)(void *);
    if (!progress)
        *(void **)&progress = dlsym(RTLD_NEXT, __func__);
    unsigned events = progress(worker);
    if (!events)
        sched_yield();
    return events;
}
