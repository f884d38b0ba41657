#!/usr/bin/env bash
# Bit-identical results with other options, on data large enough for the fast paths, and under signals.
# Run as: tests/launch.sh build bash "$PWD/tests/slow/reproducible.sh"
# shellcheck source=tests/cluster/matrix.sh
source "$SCREE_SOURCE/tests/cluster/matrix.sh"

ROWS=2 attempt check_reproducible linear lbfgs
ROWS=7 attempt check_reproducible linear sgd --batch 2
attempt check_reproducible logistic sgd --batch 1 --steps 50
attempt check_reproducible mlp adam --precision bf16 --clip 0.1 --warmup 3 --schedule cosine
attempt check_reproducible mlp adam --validation 0.3 --patience 1 --lr 0.5 --steps 60
attempt check_reproducible mlp adam --hidden "300,200" --activation gelu
attempt check_reproducible mlp soap --hidden "150,140" --steps 70
attempt check_reproducible logistic auto --bounds 0:
attempt check_reproducible curve auto --starts 5 --bounds "a=0:9,b=0:9,c=-9:9"
attempt check_reproducible curve auto --constraint 'a + b <= 1' --steps 40
attempt check_reproducible function auto --starts 5 --bounds "a=-2:2,b=-2:2"
attempt check_reproducible function auto --constraint 'a + b <= 1' --steps 40

export ROWS=150001 FEATURES=40
for model in linear logistic softmax poisson lasso; do
    attempt check_reproducible $model auto
    attempt check_unchanged $model auto
done
for optimizer in adam soap lbfgs newton-cg; do
    attempt check_unchanged mlp $optimizer --hidden "64,64" --steps 4
done
FEATURES=20000 attempt check_unchanged sparse auto
FEATURES=1 attempt check_unchanged curve auto
attempt check_reproducible logistic auto --memory 8M
attempt check_reproducible mlp adam --memory 8M --steps 400
ROWS=9001 FEATURES=400 attempt check_reproducible logistic newton
FEATURES=20000 attempt check_reproducible sparse auto
FEATURES=20000 attempt check_reproducible sparse adam
FEATURES=1 attempt check_reproducible curve auto

for optimizer in gd lbfgs newton-cg spsa; do
    attempt check_signalled mlp $optimizer --hidden 64 --steps 6
done
attempt check_signalled mlp adam --hidden 64 --steps 1500 --validation 0.3 --patience 9
attempt check_signalled mlp soap --hidden 64 --steps 400
attempt check_signalled softmax auto
attempt check_signalled lasso fista --steps 60
ROWS=2000000 FEATURES=1 attempt check_signalled curve lm
((failures == 0)) || die "$failures checks"
