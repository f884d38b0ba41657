#!/usr/bin/env bash
# Writes OUTDIR/train.h5 and OUTDIR/test.h5: different rows of one synthetic model.
# SCREE names the program. The options go to `scree synth`.
set -euo pipefail
out=${1:?usage: synthetic.sh OUTDIR [KIND [ROWS [OPTION...]]]}
kind=${2:-mlp-classes}
rows=${3:-60000}
options=("${@:4}" --overwrite)

mkdir -p "$out"
"${SCREE:-scree}" synth "$kind" --rows "$rows" --seed 0 -o "$out/train.h5" "${options[@]}"
"${SCREE:-scree}" synth "$kind" --rows $(((rows + 5) / 6)) --seed 1 -o "$out/test.h5" "${options[@]}"
