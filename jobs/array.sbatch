#!/usr/bin/env bash
# One run for each of SETTINGS, in run-0.h5, run-1.h5, ... Keep --array as long as that list.
#SBATCH --job-name=scree
#SBATCH --array=0-2
#SBATCH --ntasks=4
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@60

SCREE=scree
DATA=data.h5
RUN=run-$SLURM_ARRAY_TASK_ID.h5
OPTIONS=(--model mlp --hidden "256,128" --epochs 100)
SETTINGS=("--lr 0.0003" "--lr 0.001" "--lr 0.003 --batch 512")
LAUNCHER=(srun --mpi=pmix --wait=30) # or (mpirun)

set -euo pipefail
read -ra setting <<<"${SETTINGS[SLURM_ARRAY_TASK_ID]:?--array is longer than SETTINGS}"
exec "${LAUNCHER[@]}" "$SCREE" train "$DATA" -o "$RUN" --resume "${OPTIONS[@]}" "${setting[@]}"
