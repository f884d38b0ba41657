#!/usr/bin/env bash
# The kernels' and the network's unit tests, on the paths that other processors take.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

[[ -x $SCREE_BUILD/tests/test_kernel_gemm ]] || skip "the unit tests were not built"
for level in avx2 generic; do
    for test in kernel_gemm kernel_layer kernel_vector_math model_mlp; do
        SCREE_SIMD=$level "$SCREE_BUILD/tests/test_$test"
    done
done
