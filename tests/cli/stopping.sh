#!/usr/bin/env bash
# Schedules, stopping rules, validation and the trace.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

# The slope of J = x is 1, so x ends at minus the sum of the rates.
travels() {
    local expected=$1
    shift
    scree minimize --objective x --init x=0 --optimizer gd --lr 1 --steps 4 "$@" --overwrite -o run.h5 >/dev/null
    near "$(field run.h5 .params.x)" "-($expected)" 1e-14
}
travels 4
travels '1 + 1/2 + 1/3 + 1/4' --schedule inverse
travels '1 + (1/2 | sqrt) + (1/3 | sqrt) + 1/2' --schedule inverse-sqrt
travels '1 + 1 + 0.1 + 0.01' --schedule step
travels 2.5 --schedule cosine
travels '1 + 3/4 + 2/4 + 1/4' --schedule linear
travels '1/3 + 2/3 + 1 + 1' --warmup 3
travels 1 --clip 0.25

# On x^2 from 1 at this rate, update t leaves x = 2^-t, having seen the gradient 2^(2-t).
halves() {
    scree minimize --objective 'x^2' --init x=1 --optimizer gd --lr 0.25 "${@:2}" --overwrite -o run.h5 >/dev/null
    [[ $(field run.h5 '"\(.status) \(.updates)"') == "converged $1" ]]
}
halves 9 --tol-grad 0.01
halves 7 --tol-step 0.01
halves 6 --tol-loss 0.01
[[ $(values run.h5 /trace/loss | sed -n 1,3p | xargs) == '1 0.25 0.0625' ]]
[[ $(values run.h5 /trace/update | xargs) == '0 1 2 3 4 5 6' ]]

# A network that overfits noise: --patience stops it, and keeps the best model.
scree synth linear --rows 60 --features 20 -o train.h5
scree synth linear --rows 200 --features 20 --seed 1 -o other.h5
scree train train.h5 --model mlp --hidden 32 --no-standardize --optimizer adam --lr 0.01 --batch 20 --epochs 500 \
    --precision f64 --validation other.h5 --patience 4 -o patient.h5
[[ $(field patient.h5 '.updates - .best_update') == 12 ]]
best=$(values patient.h5 /trace/validation_loss | grep -v nan | jq -s min)
near "$(scree eval patient.h5 other.h5 --json | jq .loss)" "$best" 1e-12

# Each update multiplies x by -1.4, so the start is the best point.
scree minimize --objective 'x^2' --init x=1 --optimizer gd --lr 1.2 --patience 2 --overwrite -o run.h5
[[ $(field run.h5 '"\(.params.x) \(.best_update)"') == '1 0' ]]

# Weights count in batches of one row too: the weighted mean of 0 and 1 is 0.9.
awk 'BEGIN { print "x,y,w"; for (i = 0; i < 200; i++) print "1," i % 2 "," (i % 2 ? 9 : 1) }' >weighted.csv
scree train weighted.csv --y y --weights w --model linear --no-bias --optimizer sgd --lr 0.01 --schedule cosine \
    --batch 1 --epochs 50 -o weighted.h5
near "$(values weighted.h5 /params/weight)" 0.9 0.01

# eval takes the run's weights where the file has them, and never passes over wrong ones.
cut -d , -f 1,2 weighted.csv >plain.csv
exits 0 scree eval weighted.h5 plain.csv
says 'all rows count alike'
sed '2s/1$/-1/' weighted.csv >negative.csv
refuses 'weight -1 is negative' scree eval weighted.h5 negative.csv

# The trace stays bounded, and ends at the last update.
scree train train.h5 --optimizer sgd --lr 0.001 --batch 1 --epochs 1000 -o long.h5
holds "$(values long.h5 /trace/loss | wc -l) <= 4097"
[[ $(values long.h5 /trace/update | tail -n 1) == 60000 ]]
near "$(values long.h5 /trace/passes | tail -n 1)" 1000 1e-3
scree report long.h5 -o long.html
holds "$(wc -c <long.html) < 2e6"
