#!/usr/bin/env bash
# A study names the right limit in staged cases. It judges times, so it needs an idle machine.
# Run as: tests/launch.sh build bash "$PWD/tests/slow/diagnoses.sh"
[[ -v CLUSTER_DIR ]] || exec "$SCREE_SOURCE/tests/cluster/cluster.sh" --nodes 2 bash "$0"
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

# blames LIMIT LAUNCHER TRAIN_OPTION...
blames() {
    scree scale --ranks 1,2 --repeats 1 --launcher "$2" -o "$1" --quiet -- train "${@:3}" | tail -n 1
    [[ $(jq -r .limit "$1/scaling.json") == "$1" ]]
}

scree synth mlp --rows 400000 --features 100 -o data.h5 >/dev/null
network=(--model mlp --hidden "256,128" --optimizer adam)
blames compute mpirun data.h5 "${network[@]}" --batch 2048 --epochs 3

# Rank 1 gets no vector instructions.
# shellcheck disable=SC2016
printf '#!/bin/sh\n[ "$OMPI_COMM_WORLD_RANK" = 0 ] || export SCREE_SIMD=generic\nexec "$@"\n' >slowed
# shellcheck disable=SC2016
printf '#!/bin/sh\nranks=$2\nshift 2\nexec mpirun -n "$ranks" sh slowed "$@"\n' >launcher
blames waiting 'sh launcher' data.h5 "${network[@]}" --batch 2048 --epochs 1

h5repack -f GZIP=4 -l x:CHUNK=2000x100 data.h5 compressed.h5
blames reading mpirun compressed.h5 "${network[@]}" --batch 256 --steps 10 --no-standardize

delay-link n2 1
blames communication 'mpirun -H n1,n2' data.h5 --model mlp --hidden 8 --optimizer adam --batch 8 --steps 1000
