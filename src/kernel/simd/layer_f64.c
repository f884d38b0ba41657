typedef double Real;
#define MATH(name) name
#define TABLE SIMD_TABLE(layer_kernels_f64)
#include "kernel/simd/layer_typed.h"
