#!/usr/bin/env bash
# A job that saves before its time limit and goes back in the queue, until the run is done.
#SBATCH --job-name=scree
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@60

SCREE=scree
DATA=data.h5
RUN=run${SLURM_ARRAY_TASK_ID:+-$SLURM_ARRAY_TASK_ID}.h5
OPTIONS=(--model mlp --hidden "256,128" --epochs 100)
LAUNCHER=(srun --mpi=pmix --wait=30) # or (mpirun)
MOST_RESTARTS=100

"${LAUNCHER[@]}" "$SCREE" train "$DATA" -o "$RUN" --resume "${OPTIONS[@]}" &
launcher=$!

# A signal also ends the wait, so wait again for the launcher's own status.
trap 'signalled=true; kill -USR1 $launcher' USR1
signalled=true
while $signalled; do
    signalled=false
    wait $launcher
    status=$?
done

# Status 75 means stopped early and saved. The TERM of scancel ends this script before it gets here.
if ((status == 75 && ${SLURM_RESTART_COUNT:-0} < MOST_RESTARTS)); then
    # One task of an array has the array's own id, which would requeue them all.
    scontrol requeue "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"
fi
exit "$status"
