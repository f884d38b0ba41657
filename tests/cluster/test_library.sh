#!/usr/bin/env bash
# Inside another program, the library neither prints nor exits, and puts back the BLAS's threads.
[[ -v CLUSTER_DIR ]] || exec "$SCREE_SOURCE/tests/cluster/cluster.sh" --nodes 2 bash "$0"
# shellcheck source=tests/cluster/common.sh
source "$SCREE_SOURCE/tests/cluster/common.sh"
prepare_training

ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 exits 0 timeout 60 mpirun -H n1,n2 \
    "$SCREE_BUILD/tests/cluster/host_program" "${training[@]:1}" --epochs 1 -o run.h5 --peer-timeout 1s
[[ $(sort -u out) == $'after: 2 threads in all\nduring: 1 threads in all' ]] || die "$(<out)"
! grep scree err || die "the library printed"
