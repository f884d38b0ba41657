#!/usr/bin/env bash
# The default network on Fashion-MNIST (Debian: dataset-fashion-mnist), from several seeds.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"
images=/usr/share/datasets/fashion-mnist
[[ -d $images ]] || skip "no data at $images"

for part in train t10k; do
    scree convert "$images/$part-images-idx3-ubyte.gz" "$images/$part-labels-idx1-ubyte.gz" -o $part.h5
done
for seed in 0 1 2; do
    scree train train.h5 --model mlp --hidden 256,128 --epochs 10 --seed $seed -o $seed.h5
    holds "$(scree eval $seed.h5 t10k.h5 --json | jq .accuracy) >= 0.88"
done
