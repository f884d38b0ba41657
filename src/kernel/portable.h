/* Marks a function of single numbers that both the processor's loops and a GPU's kernels call. */
#ifndef SCREE_KERNEL_PORTABLE_H
#define SCREE_KERNEL_PORTABLE_H

#ifdef __CUDACC__
#define PORTABLE static __device__ __forceinline__
#else
#define PORTABLE __attribute__((always_inline, unused)) static inline
#endif

#endif
