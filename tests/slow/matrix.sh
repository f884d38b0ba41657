#!/usr/bin/env bash
# Builds and tests Scree with other compilers and libraries: matrix.sh [VARIANT...]
# It installs what each variant needs, and works in build-VARIANT/. CTEST_OPTIONS goes to CTest.
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/../../jobs/setup.sh"
variants=("$@")
((${#variants[@]})) || variants=(clang parallel-hdf5 mpich conda bare)

# Sets `options`, and puts the variant's mpirun first on the path.
prepare() {
    local build=$2
    case $1 in
    clang)
        install_packages clang libomp-dev
        options=(-DCMAKE_C_COMPILER=clang)
        ;;
    parallel-hdf5)
        install_packages libhdf5-openmpi-dev
        options=(-DHDF5_PREFER_PARALLEL=ON)
        ;;
    mpich)
        install_packages libmpich-dev mpich
        mkdir -p "$build/launcher"
        cc -shared -fPIC -D_GNU_SOURCE "$SCREE_SOURCE/tests/slow/yield.c" -o "$build/libyield.so" || return
        printf '#!/bin/sh\nexec mpirun.mpich -genv LD_PRELOAD "%s" "$@"\n' "$build/libyield.so" |
            install /dev/stdin "$build/launcher/mpirun"
        PATH=$build/launcher:$PATH
        options=(-DMPI_C_COMPILER=mpicc.mpich)
        ;;
    conda) # Open MPI 5 and HDF5 2
        [[ -d $build/env ]] || micromamba create -q -y -p "$build/env" -c conda-forge \
            'openmpi=5' 'hdf5>=2' openblas jansson zlib
        PATH=$build/env/bin:$PATH
        export OMPI_CC=cc
        options=(-DCMAKE_PREFIX_PATH="$build/env")
        ;;
    bare)
        options=(-DSCREE_OPTIONAL=OFF)
        ;;
    *) echo "unknown variant $1" >&2 && return 2 ;;
    esac
}

check() (
    build=$SCREE_SOURCE/build-$1
    mkdir -p "$build"
    read -ra more <<<"${CTEST_OPTIONS:-}"
    prepare "$1" "$build" &&
        configure "$build" -DSCREE_WERROR=ON "${options[@]}" &&
        cmake --build "$build" --parallel "$(nproc)" &&
        ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --exclude-regex '^cluster/' "${more[@]}"
)

status=0
for variant in "${variants[@]}"; do
    log=$SCREE_SOURCE/build-$variant.log
    if check "$variant" >"$log" 2>&1; then
        echo "$variant: $(grep 'tests passed' "$log")"
    else
        echo "$variant: FAILED; see $log"
        status=1
    fi
done
exit $status
