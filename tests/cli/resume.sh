#!/usr/bin/env bash
# A run that is stopped and resumed equals an unbroken one, bit for bit.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"
scree synth logistic --rows 100 --features 4 -o data.h5

# An epoch is 4 updates, so the stops fall just before, on and just after its end.
check_resume() {
    rm -f whole.h5 parts.h5
    local run=(train "${DATA:-data.h5}" "$@" --epochs 6 --quiet) status=0
    scree "${run[@]}" -o whole.h5 >/dev/null 2>&1 || status=$?
    [[ $status == [03] ]] || die "$* gave status $status"
    for updates in 3 1 1; do
        scree "${run[@]}" --resume --stop-after $updates -o parts.h5 >/dev/null 2>&1 || [[ $? == @(3|75) ]]
    done
    exits "$status" scree "${run[@]}" --resume -o parts.h5
    for path in /params /trace/loss /trace/update /trace/passes; do
        same whole.h5 parts.h5 $path
    done
}
for optimizer in gd sgd momentum nesterov adagrad rmsprop adam adamw soap spsa random; do
    check_resume --model mlp --hidden 5 --optimizer $optimizer --batch 30 --schedule cosine --warmup 2
done
for optimizer in gd adam fd nelder-mead fista newton gauss-newton lm lbfgs newton-cg; do
    check_resume --optimizer $optimizer --batch all --l2 0.001
done
check_resume --optimizer adam --batch 30 --validation 0.2 --patience 3
# These steps are in single precision.
scree synth softmax --rows 200 --features 20 -o classes.h5
DATA=classes.h5 check_resume --optimizer lbfgs --l2 0.001
h5ls parts.h5/state/lbfgs | grep -q rough

run=(train data.h5 --optimizer sgd --lr 0.1 --batch 30)
exits 75 scree "${run[@]}" --epochs 2 --stop-after 5 -o run.h5
[[ $(field run.h5 .status) == interrupted && $(field run.h5 .updates) == 5 ]]
near "$(field run.h5 .objective)" "$(scree eval run.h5 data.h5 --json | jq .loss)" 1e-12

# Only the ranks and the stopping and saving options may change.
refuses 'resume|overwrite' scree "${run[@]}" -o run.h5
refuses '--l2 0.5.*no --l2' scree "${run[@]}" --l2 0.5 --resume -o run.h5
scree synth logistic --rows 100 --features 4 --seed 1 -o other.h5
refuses 'data in other.h5' scree train other.h5 "${run[@]:2}" --resume -o run.h5
on 2 "${run[@]}" --epochs 2 --seed 0 --resume -o run.h5

# A finished run is left alone, unless more is asked of it.
cp run.h5 finished.h5
exits 0 scree "${run[@]}" --epochs 2 --resume -o run.h5
cmp run.h5 finished.h5
refuses 'data in other.h5' scree train other.h5 "${run[@]:2}" --epochs 2 --resume -o run.h5
scree "${run[@]}" --epochs 3 --resume -o run.h5
scree "${run[@]}" --epochs 3 -o straight.h5
same run.h5 straight.h5 /params 1e-12

cp other.h5 held.h5
exits 75 scree "${run[@]}" --validation held.h5 --stop-after 5 -o validated.h5
cp data.h5 held.h5
refuses 'data in held.h5' scree "${run[@]}" --validation held.h5 --resume -o validated.h5
exits 75 on 3 "${run[@]}" --validation 0.3 --stop-after 5 -o split.h5
exits 0 scree "${run[@]}" --validation 0.3 --resume -o split.h5

# --init-from takes the parameters, with a network's scaling, and nothing else.
scree train data.h5 --model mlp --hidden 5 --epochs 2 -o first.h5
scree train other.h5 --model mlp --hidden 5 --steps 0 --init-from first.h5 -o second.h5
same first.h5 second.h5 /params
same first.h5 second.h5 /scaling
refuses 'first.h5.*layer0/weight' scree train data.h5 --model mlp --hidden 6 --init-from first.h5 -o third.h5
refuses 'input' scree train data.h5 --model mlp --hidden 5 --init-from first.h5 --overwrite -o first.h5
