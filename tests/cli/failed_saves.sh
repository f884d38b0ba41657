#!/usr/bin/env bash
# Kills and failing disks never cost more than the last checkpoint. More in tests/slow/kills.sh.
# shellcheck source=tests/cluster/kills.sh
source "$SCREE_SOURCE/tests/cluster/kills.sh"

survive_kills 10 1
survive_each write 2
survive_each fsync 1
survive_each rename 1
FAULT_SIGNAL=$(kill -l KILL) survive_each write 1

# A limit on the size of files is a failed write too, and not the end of the process by SIGXFSZ.
(
    ulimit -f 4
    refuses 'large.h5.*too large' scree "${training[@]}" --epochs 1 -o large.h5
)
