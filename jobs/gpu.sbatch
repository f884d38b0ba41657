#!/usr/bin/env bash
# Nodes with GPUs, and a rank for each GPU. Submit it again to continue.
# Keep the ranks and the GPUs of a node equal. Every rank must see all of its node's GPUs, so do
# not use --gpus-per-task. Most sites also want a --partition.
#SBATCH --job-name=scree
#SBATCH --nodes=1
#SBATCH --gpus-per-node=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@60

SCREE=scree
DATA=data.h5
RUN=run.h5
OPTIONS=(--model mlp --hidden "1024,1024" --batch 1024 --precision bf16 --epochs 100)
LAUNCHER=(srun --mpi=pmix --wait=30) # or (mpirun --bind-to none)

# Since Slurm 22.05, srun does not inherit --cpus-per-task.
export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
exec "${LAUNCHER[@]}" "$SCREE" train "$DATA" -o "$RUN" --resume --device cuda "${OPTIONS[@]}"
