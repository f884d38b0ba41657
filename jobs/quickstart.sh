#!/usr/bin/env bash
# Installs what is missing, builds Scree, trains a network on all cores and prints its test accuracy.
# Usage: jobs/quickstart.sh [FOLDER]    The data and the run go in FOLDER (default: quickstart/).
set -euo pipefail
# shellcheck source=jobs/setup.sh
source "$(dirname "$0")/setup.sh"
folder=${1:-$SCREE_SOURCE/quickstart}
images=${FASHION_MNIST:-/usr/share/datasets/fashion-mnist}
export SCREE=$SCREE_SOURCE/build/scree

install_build_packages
echo "Building $SCREE" >&2
configure "$SCREE_SOURCE/build" >/dev/null
cmake --build "$SCREE_SOURCE/build" --target scree_program --parallel "$(nproc)" >/dev/null

mkdir -p "$folder"
[[ -d $images || -n ${FASHION_MNIST:-} ]] || install_packages dataset-fashion-mnist || true
if [[ -d $images ]]; then
    "$SCREE_SOURCE/datasets/fashion-mnist.sh" "$folder"
else
    echo "Fashion-MNIST is not to be had here, so this run uses synthetic data." >&2
    "$SCREE_SOURCE/datasets/synthetic.sh" "$folder"
fi

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
mpirun "$SCREE" train "$folder/train.h5" --model mlp --hidden 256,128 --epochs 10 --overwrite -o "$folder/run.h5"
"$SCREE" eval "$folder/run.h5" "$folder/test.h5" | sed -n 's/^accuracy */test accuracy /p'
