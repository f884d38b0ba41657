#!/usr/bin/env bash
# 95% intervals hold the truth 93% to 97% of the time, for each loss, model and kind of weights.
# Run as: tests/launch.sh build bash "$PWD/tests/slow/intervals.sh" [FITS ROWS [WORD...]]
set -euo pipefail
(($#)) || set -- 200 600
/usr/bin/python3 "$SCREE_SOURCE/tests/peers/interval_coverage.py" "$@"
