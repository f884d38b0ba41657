typedef float Real;
#define MATH(name) name##f
#define TABLE SIMD_TABLE(layer_kernels_f32)
#include "kernel/simd/layer_typed.h"
