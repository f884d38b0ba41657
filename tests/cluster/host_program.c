/* A program that embeds Scree and has BLAS threads of its own. It stands in for MKL and BLIS, and
 * uses the real OpenBLAS where that is linked. Its arguments are those of `scree train`. */
#include <scree/scree.h>

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { HOSTS_THREADS = 2, FROZEN_SECONDS = 3 };
static int mkl = HOSTS_THREADS;
static long blis = HOSTS_THREADS;
static int (*get_openblas)(void);

int MKL_Get_Max_Threads(void) { // NOLINT(readability-identifier-naming)
    return mkl;
}

void MKL_Set_Num_Threads(int count) { // NOLINT(readability-identifier-naming)
    mkl = count;
}

long bli_thread_get_num_threads(void) {
    return blis;
}

void bli_thread_set_num_threads(long count) {
    blis = count;
}

static void show_threads(const char *when) {
    bool alike = blis == mkl && (!get_openblas || get_openblas() == mkl);
    printf("%s: %d threads in %s\n", when, mkl, alike ? "all" : "some");
}

/* A rank other than 0 falls silent for a while, with all of its threads. */
static int watch(void *job, const scree_progress *progress) {
    if (progress->updates == 1)
        show_threads("during");
    if (progress->updates == 2 && !scree_job_speaks(job)) {
        char command[64];
        snprintf(command, sizeof command, "kill -STOP %d; sleep %d; kill -CONT %d", (int)getpid(),
                 FROZEN_SECONDS, (int)getpid());
        return system(command);
    }
    return 0;
}

int main(int count, char **words) {
    void (*set_openblas)(int) = dlsym(RTLD_DEFAULT, "openblas_set_num_threads");
    get_openblas = dlsym(RTLD_DEFAULT, "openblas_get_num_threads");
    if (set_openblas)
        set_openblas(HOSTS_THREADS);
    scree_job *job = scree_job_launch();
    scree_job_parse(job, "train", count - 1, (const char *const *)words + 1);
    scree_job_watch(job, watch, job);
    scree_status status = scree_job_run(job, "train");
    show_threads("after");
    scree_job_free(job);
    return (int)status;
}
