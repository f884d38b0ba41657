#!/usr/bin/env bash
# Installs what is missing, builds Scree and runs its tests. Arguments go to CTest.
# With STRICT=1 warnings are errors. With SANITIZE=1 it builds with ASan and UBSan, in build-sanitize/.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../jobs/setup.sh"
TEST_PACKAGES=(libcmocka-dev jq hdf5-tools python3-h5py python3-scipy python3-pandas python3-tables
    python3-netcdf4 dataset-fashion-mnist chromium time)
# The private Slurm runs only as root.
((EUID != 0)) || TEST_PACKAGES+=(slurm-wlm iproute2 libpmix-dev)

install_build_packages
install_packages "${OPTIONAL_PACKAGES[@]}" "${TEST_PACKAGES[@]}" ||
    echo "Some tests need these packages: ${TEST_PACKAGES[*]}" >&2

build=$SCREE_SOURCE/build
options=("-DSCREE_WERROR=${STRICT:-0}")
if [[ -n ${SANITIZE:-} ]]; then
    build+=-sanitize
    options=(-DSCREE_SANITIZE=ON -DCMAKE_BUILD_TYPE=None "-DCMAKE_C_FLAGS=-O1 -g1")
fi
configure "$build" "${options[@]}" -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF
cmake --build "$build" --parallel "$(nproc)"
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error "$@"
