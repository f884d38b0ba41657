#!/usr/bin/env bash
# Linear models on public data, against the values that other tools give.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"
need_reference_data
tables=$SCREE_REFERENCE_DATA/tables

for method in auto gd sgd momentum nesterov adagrad rmsprop adam adamw fista prox-newton \
    newton gauss-newton lm lbfgs newton-cg; do
    scree train "$tables/heart_scale" --model logistic --l2 0.01 --optimizer $method \
        -o heart.h5 --overwrite --quiet --json >heart.json
    near "$(jq .objective heart.json)" 0.36959563807 2e-11
done

for method in auto lbfgs; do
    scree train "$tables/randhie.csv" --y mdvis --model poisson --optimizer $method \
        -o visits.h5 --overwrite --quiet
    near "$(values visits.h5 /params/bias)" 0.7003528786 1e-9
    near "$(values visits.h5 /params/weight | sed -n 1p)" -0.0525351154 2e-9
done

# Rules that scale each parameter stray where only the penalty bends J: alike for all classes.
penguins=(train "$tables/penguins.csv" --y species --l2 1e-3 --threads 1 --overwrite --quiet)
scree "${penguins[@]}" --optimizer newton -o newton.h5
for method in adam adagrad; do
    scree "${penguins[@]}" --optimizer $method -o rule.h5
    near "$(field rule.h5 .objective)" "$(field newton.h5 .objective)" 1e-11
done

# One of the three species can be told from the others without error, and the rest cannot.
exits 3 scree train "$tables/iris.csv" --y species -o iris.h5
says 'separated from the other classes.*setosa'
