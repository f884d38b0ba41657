#!/usr/bin/env bash
# A job that is signalled and requeued twice ends as an unbroken one does.
# shellcheck source=tests/cluster/slurm.sh
source "$SCREE_SOURCE/tests/cluster/slurm.sh"

# A slow disk holds the first two launches until their signal comes.
export FAULT_PATH=.h5 FAULT_SECONDS=0.4
# shellcheck disable=SC2016 # for the wrapper to expand
sed -i '2a [ "${SLURM_RESTART_COUNT:-0}" -lt 2 ] && export FAULT_CALL=rename' "$RANK"

has_launched() {
    (($(grep -c ' of [0-9]* thread' "$1.log") == $2))
}

# submit_on NAME RANKS...: the number of ranks in each launch.
submit_on() {
    sed -i "/^LAUNCHER=/a ranks=(${*:2}); LAUNCHER+=(-n \${ranks[SLURM_RESTART_COUNT]})" "$1.sh"
    submit "$1" --nodes=2 --ntasks-per-node=3
}

# requeue_twice NAME RANKS RANKS RANKS
requeue_twice() {
    local name=$1 launches
    submit_on "$@"
    for launches in 1 2; do
        await has_launched "$name" $launches
        scancel --batch --signal=USR1 "$id"
        await is_pending
        [[ $(field "$name.h5" .status) == interrupted ]]
        # Slurm holds it for two minutes, and its nodes refuse it in the second of the requeue.
        scontrol update JobId="$id" StartTime=now+1
    done
    job_ends 0
    [[ $(grep -oE '[0-9]+ ranks of' "$name.log" | cut -d ' ' -f 1 | xargs) == "$2 $3 $4" ]]
    stands_alone "$name.h5"
}

options=(--epochs 3 --checkpoint-every 1)
adapt requeue.sbatch srun unbroken --epochs 3
submit_on unbroken 4
job_ends 0
exits 0 scree "${training[@]}" --epochs 3 --reproducible -o unbroken-reproducible.h5
exits 0 scree "${training[@]}" --epochs 3 --precision f64 -o unbroken-f64.h5

adapt requeue.sbatch srun steady "${options[@]}"
requeue_twice steady 4 4 4
same_run unbroken.h5 steady.h5

adapt requeue.sbatch mpirun reproducible "${options[@]}" --reproducible
requeue_twice reproducible 4 2 5
same_run unbroken-reproducible.h5 reproducible.h5

adapt requeue.sbatch srun f64 "${options[@]}" --precision f64
requeue_twice f64 4 2 5
same_run unbroken-f64.h5 f64.h5 1e-9

# A cancelled job saves and stays out of the queue.
adapt requeue.sbatch srun cancelled --epochs 1e8
submit cancelled --ntasks-per-node=1
await has_launched cancelled 1
scancel "$id"
await has_left_queue
[[ $(field cancelled.h5 .status) == interrupted ]]
