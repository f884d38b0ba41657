#!/usr/bin/env bash
# How much faster ranks minimise a command that sleeps: simulations.sh SCREE [RANKS] [DIMENSIONS]
set -euo pipefail
scree=$1 ranks=${2:-4} dimensions=${3:-2}
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cat >"$folder/f.awk" <<'END'
{ system("sleep 0.1"); for (i = 1; i <= NF; i++) sum += ($i - i)^4 + $1 * $i; printf "%.17g\n", sum }
END

minimize() {
    mpirun --oversubscribe -n "$1" "$scree" minimize --command "awk -f '$folder/f.awk'" --optimizer "$2" \
        --init "$(seq -s, -f 'x%g=-3' "$dimensions")" --steps 10 --json --quiet --overwrite -o "$folder/run.h5"
}

for method in fd nelder-mead spsa random; do
    jq -nr --argjson one "$(minimize 1 $method)" --argjson many "$(minimize "$ranks" $method)" '
        def seconds: .seconds.train + .seconds.evaluate;
        if $one.params != $many.params then error("the results differ") else
            "\($one.optimizer): \($one.evaluations) evaluations, " +
            "\(($one | seconds) / ($many | seconds) * 100 | round / 100) times faster on \($many.ranks) ranks"
        end'
done
