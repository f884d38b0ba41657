#!/usr/bin/env bash
# Run as: tests/launch.sh build bash "$PWD/tests/slow/kills.sh"
# shellcheck source=tests/cluster/kills.sh
source "$SCREE_SOURCE/tests/cluster/kills.sh"

survive_kills 200 1
survive_kills 200 3
for call in write fsync rename; do
    survive_each $call 3
    FAULT_SIGNAL=$(kill -l KILL) survive_each $call 3
done

# Without locks, the lease of a job that died on another host expires.
printf '1@another-host' >leased.h5.lock
FAULT_CALL=lock FAULT_PATH=.lock SCREE=$RANK exits 0 scree "${training[@]}" --epochs 1 -o leased.h5
says 'waiting.*lease'
stands_alone leased.h5
