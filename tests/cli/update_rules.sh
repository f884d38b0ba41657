#!/usr/bin/env bash
# The textbook behaviour of gradient descent, as the program reports it.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

parabola() {
    scree minimize --objective '(x-2)^2' --init x=4 --optimizer gd --overwrite -o run.h5 "$@"
}
exits 0 parabola --lr 0.5
holds "$(field run.h5 '.updates == 1 and .params.x == 2 and .status == "converged"')"
exits 0 parabola --lr 0.01 --steps 50
near "$(field run.h5 .params.x)" '2 + 2 * pow(0.98; 50)' 1e-13
exits 3 parabola --lr 1
says oscillates
exits 1 parabola --lr 1.5
says 'diverged at step [0-9]+.*lower --lr'

# A constant rate leaves SGD at a noise floor, and a falling one takes it to the minimum.
scree synth linear --rows 500 --features 3 --quiet -o data.h5
objective() {
    scree train data.h5 --quiet --json --overwrite -o run.h5 "$@" | jq .objective
}
least=$(objective)
sgd=(--optimizer sgd --batch 4 --epochs 200)
holds "$(objective "${sgd[@]}" --lr 0.1 --schedule constant) > 1.001 * $least"
near "$(objective "${sgd[@]}" --lr 0.5 --schedule inverse)" "$least" 1e-5

# With mini-batches and no --lr, a formula's rate is calibrated the same on any number of ranks.
printf 'x,y\n' >decay.csv
jq -nr 'range(600) | (. / 200) as $x | "\($x),\(3 * (-0.7 * $x | exp) + (37 * . | sin) / 20)"' >>decay.csv
scree convert decay.csv --quiet -o decay.h5
fit=(train decay.h5 --formula 'y = a*exp(-b*x)' --init 'a=1,b=1' --batch 32 --epochs 100 --quiet --overwrite)
for rule in sgd nesterov adagrad rmsprop adam; do
    scree "${fit[@]}" --optimizer "$rule" -o one.h5 >/dev/null
    near "$(field one.h5 .params.b)" 0.7 0.01
done
on 3 "${fit[@]}" --optimizer adam -o three.h5 >/dev/null
same one.h5 three.h5 /params 1e-9
