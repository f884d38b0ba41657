/* Keeps the BLAS on one thread while Scree works, since the cores are already shared out among its
 * ranks and threads. The setting belongs to the whole process, so it is put back afterwards. */
#ifndef SCREE_KERNEL_BLAS_THREADS_H
#define SCREE_KERNEL_BLAS_THREADS_H

/* Holds may overlap, from any threads. */
void blas_threads_hold(void);
void blas_threads_release(void);
/* A hold for good, in a process where nothing else uses the BLAS. */
void blas_threads_end(void);

#endif
