#!/usr/bin/env bash
# The loss of lm on a small network, and Adam's in at least as much time:
#     lm_against_adam.sh SCREE [HIDDEN] [ACTIVATION]
set -euo pipefail
scree=$1 hidden=${2:-16,16} activation=${3:-tanh}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
awk -v OFS=, -v OFMT=%.17g 'BEGIN {
    print "a,b,c,y"
    for (i = 0; i < 2000; i++) {
        a = 4 * rand() - 2; b = 4 * rand() - 2; c = 4 * rand() - 2
        print a, b, c, sin(2 * a) * cos(b) + 0.3 * c * c
    }
}' >"$folder/data.csv"

train() {
    "$scree" train "$folder/data.csv" --y y --model mlp --hidden "$hidden" --activation "$activation" "$@" \
        --json --quiet --overwrite -o "$folder/run.h5" 2>/dev/null || [[ $? == 3 ]]
}

show() {
    jq -r --arg title "$1" '"\($title): loss \(.objective) in \(.seconds.train) s"'
}

lm=$(train --optimizer lm --steps 100)
show lm <<<"$lm"
epochs=$(train --optimizer adam --epochs 300 | jq --argjson lm "$lm" '330 * $lm.seconds.train / .seconds.train | ceil')
for rate in 0.003 0.01 0.03; do
    train --optimizer adam --lr $rate --schedule linear --epochs "$epochs" | show "adam at $rate"
done
