#!/usr/bin/env bash
# Converts Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017) to OUTDIR/train.h5 and OUTDIR/test.h5.
# SCREE names the program, and FASHION_MNIST the folder with the four IDX files.
set -euo pipefail
out=${1:?usage: fashion-mnist.sh OUTDIR}
source=${FASHION_MNIST:-/usr/share/datasets/fashion-mnist}

if [[ ! -f $source/train-images-idx3-ubyte.gz ]]; then
    echo "$source has no Fashion-MNIST; install dataset-fashion-mnist or set FASHION_MNIST" >&2
    exit 1
fi

convert() {
    "${SCREE:-scree}" convert "$source/$1-images-idx3-ubyte.gz" "$source/$1-labels-idx1-ubyte.gz" \
        -o "$out/$2.h5" --overwrite
}

mkdir -p "$out"
convert train train
convert t10k test
