#!/usr/bin/env bash
# Few ranks with several threads each, which means fewer messages and copies of a large model.
#SBATCH --job-name=scree
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@60

SCREE=scree
DATA=data.h5
RUN=run.h5
OPTIONS=(--model mlp --hidden "256,128" --epochs 100)
# Since Slurm 22.05, srun does not inherit --cpus-per-task. SRUN_CPUS_PER_TASK would also reach the
# srun with which mpirun starts its daemons, and leave all ranks of a node the CPUs of one.
LAUNCHER=(srun --mpi=pmix --wait=30 --cpus-per-task="$SLURM_CPUS_PER_TASK") # or (mpirun --bind-to none)

export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
exec "${LAUNCHER[@]}" "$SCREE" train "$DATA" -o "$RUN" --resume "${OPTIONS[@]}"
