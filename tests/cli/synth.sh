#!/usr/bin/env bash
# Synthetic data is seeded, and a fit recovers the parameters that it was made from.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

# recovers TOLERANCE NAME...: each /params/NAME of run.h5 is near /true/NAME of data.h5.
recovers() {
    local name
    for name in "${@:2}"; do
        h5diff -d "$1" data.h5 run.h5 "/true/$name" "/params/$name" >report || die "$name: $(cat report)"
        [[ ! -s report ]] || die "$name: $(cat report)"
    done
}

# fit KIND SYNTH_OPTION...: trains with the command that synth suggests.
fit() {
    rm -f data.h5 run.h5
    exits 0 scree synth "$@" --rows 20000 -o data.h5
    eval "$(sed -n 's/^fit them with: //p' out) --quiet" >/dev/null
}

fit linear --features 5
recovers 0.005 weight bias
fit logistic --features 5
recovers 0.2 weight bias
fit poisson --features 5
recovers 0.04 weight bias
fit curve
recovers 0.01 a b c
fit sparse --features 12 --nonzeros 6
recovers 0.4 weight
fit softmax --features 5 --classes 4
[[ $(values data.h5 /y | sort -u | xargs) == "0 1 2 3" ]]
holds "$(field run.h5 .objective) < 0.5 * (4 | log)"

scree synth mlp --rows 9 --seed 1 -o a.h5
OMP_NUM_THREADS=1 scree synth mlp --rows 9 --seed 1 -o b.h5
scree synth mlp --rows 9 --seed 2 -o c.h5
cmp a.h5 b.h5
same a.h5 c.h5 /true
[[ $(values a.h5 /y) != "$(values c.h5 /y)" ]]

exits 2 scree synth spiral -o d.h5
says 'linear, .*sparse'
exits 2 scree synth softmax --classes 1 -o d.h5
exits 2 scree synth linear --features 1e12 -o d.h5
exits 2 scree synth linear --rows 1e18 -o d.h5
[[ ! -e d.h5 ]]

bash "$SCREE_SOURCE/datasets/synthetic.sh" made mlp-classes 60 --features 3
[[ $(values made/test.h5 /x | wc -l) == 30 ]]
