#!/usr/bin/env bash
# Run as: tests/launch.sh build bash "$PWD/tests/slow/elastic.sh" [MODEL...]
# shellcheck source=tests/cluster/matrix.sh
source "$SCREE_SOURCE/tests/cluster/matrix.sh"

(($#)) || set -- linear logistic softmax poisson lasso sparse mlp mlp-classes curve function
for model in "$@"; do
    for optimizer in auto fd random spsa nelder-mead gd sgd momentum nesterov adagrad rmsprop adam \
        adamw fista prox-newton newton gauss-newton lm lbfgs newton-cg soap; do
        choose "$model" $optimizer >/dev/null
        if ! scree "${run[@]}" --steps 0 -o trial.h5 --overwrite >out 2>err; then
            echo "$model with $optimizer does not run: $(tail -n 1 err)"
            continue
        fi
        attempt check_reproducible "$model" $optimizer
        attempt check_elastic "$model" $optimizer
    done
done
((failures == 0)) || die "$failures checks"
