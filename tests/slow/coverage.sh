#!/usr/bin/env bash
# The share of src/'s lines that the tests run. It works in build-coverage/.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../../jobs/setup.sh"
build=$SCREE_SOURCE/build-coverage
install_packages gcovr
configure "$build" -DCMAKE_BUILD_TYPE=None '-DCMAKE_C_FLAGS=-O1 --coverage'
cmake --build "$build" --parallel "$(nproc)" >/dev/null
find "$build" -name '*.gcda' -delete
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error
# gcovr cannot merge functions that each vector level defines on another line.
gcovr --root "$SCREE_SOURCE" --filter "$SCREE_SOURCE/src/" --gcov-ignore-parse-errors -j "$(nproc)" "$build" \
    --exclude '.*/simd/(partial|zip)\.h' --sort-uncovered --print-summary --output "$build/coverage.txt"
