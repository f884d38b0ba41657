#!/usr/bin/env bash
# Shards over 2 GiB and 2^31 values, and the memory that they take when held and when streamed.
# Run as: tests/launch.sh build bash "$PWD/tests/slow/large_shards.sh"
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

# Only the last row is not zero, so one step of gd moves the weight only if that row is read.
"${SCREE_TEST_PYTHON:-/usr/bin/python3}" - <<'PYTHON'
import h5py

with h5py.File("large.h5", "w") as file:
    x, y = file.create_dataset("x", (2_200_000, 1000), "u1"), file.create_dataset("y", (2_200_000,), "f4")
    x[-1, -1], y[-1] = 200, 5500
PYTHON

# check MOST_MEGABYTES OPTIONS...
check() {
    /usr/bin/time -o peak -f %M "$SCREE" train large.h5 --model linear --optimizer gd --lr 1 \
        --steps 1 --overwrite -o run.h5 "${@:2}" || (($? == 3))
    near "$(values run.h5 /params/weight | tail -n 1)" "2 * 200 * 5500 / 2200000" 1e-12
    holds "$(tail -n 1 peak) * 1024 < $1 * 1e6"
}

check "(1.2 * 2209 + 80)"
check "(210 + 80)" --memory 200M
