#!/usr/bin/env bash
# Several nodes, with a rank on each core. Submit it again, on any number of nodes, to continue.
#SBATCH --job-name=scree
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=8
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@60

SCREE=scree
DATA=data.h5
RUN=run.h5
OPTIONS=(--model mlp --hidden "256,128" --epochs 100)
LAUNCHER=(srun --mpi=pmix --wait=30) # or (mpirun)

# With exec, the signal before the time limit reaches the launcher and so every rank.
exec "${LAUNCHER[@]}" "$SCREE" train "$DATA" -o "$RUN" --resume "${OPTIONS[@]}"
