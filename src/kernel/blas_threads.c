#include "kernel/blas_threads.h"

#include "core/sizes.h"

#include <pthread.h>

/* Weak, since any BLAS may stand behind LAPACK. BLIS's counts have 32 or 64 bits, by its build;
 * passing a long and reading an int suits both. */
#define IF_LINKED(symbol) __asm__(symbol) __attribute__((weak))
extern int get_openblas(void) IF_LINKED("openblas_get_num_threads");
extern void set_openblas(long count) IF_LINKED("openblas_set_num_threads");
extern int end_openblas(void) IF_LINKED("blas_thread_shutdown_");
extern int get_mkl(void) IF_LINKED("MKL_Get_Max_Threads");
extern void set_mkl(long count) IF_LINKED("MKL_Set_Num_Threads");
extern int get_blis(void) IF_LINKED("bli_thread_get_num_threads");
extern void set_blis(long count) IF_LINKED("bli_thread_set_num_threads");
extern int get_flexiblas(void) IF_LINKED("flexiblas_get_num_threads");
extern void set_flexiblas(long count) IF_LINKED("flexiblas_set_num_threads");

static struct {
    int (*get)(void);
    void (*set)(long count);
    int hosts_count;
} libraries[] = {{get_openblas, set_openblas, 0},
                 {get_mkl, set_mkl, 0},
                 {get_blis, set_blis, 0},
                 {get_flexiblas, set_flexiblas, 0}};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int holds;

void blas_threads_hold(void) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; !holds && i < COUNT_OF(libraries); i++) {
        libraries[i].hosts_count = libraries[i].get && libraries[i].set ? libraries[i].get() : 1;
        if (libraries[i].hosts_count > 1)
            libraries[i].set(1);
    }
    holds++;
    pthread_mutex_unlock(&lock);
}

void blas_threads_release(void) {
    pthread_mutex_lock(&lock);
    holds--;
    for (size_t i = 0; !holds && i < COUNT_OF(libraries); i++)
        if (libraries[i].hosts_count > 1)
            libraries[i].set(libraries[i].hosts_count);
    pthread_mutex_unlock(&lock);
}

/* OpenBLAS starts a thread for each core as it loads, and they spin for a tenth of a second. */
void blas_threads_end(void) {
    blas_threads_hold();
    if (end_openblas)
        end_openblas();
}
