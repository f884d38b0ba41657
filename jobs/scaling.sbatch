#!/usr/bin/env bash
# A scaling study inside one allocation. Submit it again to continue one that ran out of time.
#SBATCH --job-name=scree-scaling
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=01:00:00

SCREE=scree
DATA=data.h5
RUN=run-study # a folder
RANKS=1,2,4
REPEATS=3
OPTIONS=(--model mlp --hidden "256,128" --epochs 2)
LAUNCHER=(srun --mpi=pmix --wait=30) # or (mpirun)

exec "$SCREE" scale --ranks "$RANKS" --repeats "$REPEATS" --launcher "${LAUNCHER[*]@Q}" -o "$RUN" \
    -- train "$DATA" "${OPTIONS[@]}"
