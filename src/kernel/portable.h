/* Marks a function of single numbers that is inlined into vector loops. */
#ifndef SCREE_KERNEL_PORTABLE_H
#define SCREE_KERNEL_PORTABLE_H

#define PORTABLE __attribute__((always_inline, unused)) static inline

#endif
