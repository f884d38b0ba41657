#!/usr/bin/env bash
# Runs one test in an empty scratch folder: launch.sh BUILD_DIR COMMAND...
set -euo pipefail
SCREE_SOURCE=$(cd "$(dirname "$0")/.." && pwd)
SCREE_BUILD=$(cd "$1" && pwd)
shift
export SCREE_SOURCE SCREE_BUILD SCREE="$SCREE_BUILD/scree"
export SCREE_REFERENCE_DATA="${SCREE_REFERENCE_DATA:-$SCREE_SOURCE/../shared/data}"

# Open MPI: as root, with more ranks than cores, and without probing for networks.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
export OMPI_MCA_odls_base_sigkill_timeout=0
# Where MPI links UCX, patching mmap can take 0.4 s of every start.
export UCX_MEM_EVENTS=no
# Tests run side by side, so idle threads must sleep.
export OMP_WAIT_POLICY=passive PYTHONDONTWRITEBYTECODE=1
export LSAN_OPTIONS="suppressions=$SCREE_SOURCE/tests/leaks.supp:print_suppressions=0"
export ASAN_OPTIONS=allocator_may_return_null=1:exitcode=99 UBSAN_OPTIONS=print_stacktrace=1:exitcode=99

scratch=$(mktemp -d)
trap 'rm -rf "$scratch" "$scratch.log"' EXIT
cd "$scratch"
TMPDIR=$scratch "$@" 2>&1 | tee "$scratch.log"
# unittest and cmocka succeed when they skip a case, or find none.
! grep -qE '^OK \(.*skipped=|^Ran 0 tests|^\[  SKIPPED \]' "$scratch.log" || exit 77
