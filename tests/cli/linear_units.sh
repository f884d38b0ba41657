#!/usr/bin/env bash
# A resumed linear fit stays in the units that it began in, whatever its stopping options.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

awk 'BEGIN { print "a,b,y"; for (i = 0; i < 50; i++) print 9 * sin(i) + 5 "," cos(3 * i) "," sin(7 * i) + i / 20 }' >data.csv
fit=(train data.csv --y y --optimizer gd --steps 6 --quiet)

check() {
    local first=$1 later=$2
    rm -f whole.h5 parts.h5
    exits 3 scree "${fit[@]}" "$first" -o whole.h5
    exits 75 scree "${fit[@]}" "$first" --stop-after 3 -o parts.h5
    exits 3 scree "${fit[@]}" "$later" --resume -o parts.h5
    same whole.h5 parts.h5 /params
}
check --tol=0 --tol-grad=1e-30
check --tol-grad=1e-30 --tol=0
