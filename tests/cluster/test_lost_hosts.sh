#!/usr/bin/env bash
# A killed rank, a frozen rank and a cut-off host each end the job, which then resumes. A slow job
# is left alone.
# shellcheck source=tests/cluster/slurm.sh
source "$SCREE_SOURCE/tests/cluster/slurm.sh"
run=("${training[@]}" --reproducible --epochs 3 --peer-timeout 2s --resume)
exits 0 scree "${run[@]}" -o whole.h5

launch() {
    case $launcher in
    mpirun) timeout 40 mpirun -H login,n2,n3 "$RANK" "$@" ;;
    srun) timeout 40 srun --mpi=pmix --wait=2 -w n1,n2,n3 "$RANK" "$@" ;;
    esac
}

# ends_after COMMAND...: a slow disk holds the job until then.
ends_after() {
    local status=0
    rm -f run.h5*
    FAULT_CALL=rename FAULT_PATH=run.h5 FAULT_SECONDS=0.2 \
        start job.log launch "${run[@]}" -o run.h5 --checkpoint-every 1
    await has_updates run.h5 1
    "$@"
    wait "$job" || status=$?
    ((status != 0 && status != 124)) || die "status $status after '$*': $(<job.log)"
    exits 0 timeout 40 mpirun -H n1,n4 "$SCREE" "${run[@]}" -o run.h5
    says 'resuming after update [1-9]'
    same_run whole.h5 run.h5
}

signal_rank() {
    kill -s "$2" "$(<"pid.$1")"
}

for launcher in mpirun srun; do
    ends_after signal_rank 1 KILL
    ends_after signal_rank 2 STOP
    grep -q '^scree: error: rank 2 on host n3' job.log
    ends_after set-link n2 down
    grep -q '^scree: error: rank 1 on host n2' job.log
    set-link n2 up
done

# The last save takes longer than the timeout, while the other ranks wait.
launcher=mpirun
FAULT_CALL=rename FAULT_PATH=slow.h5 FAULT_SECONDS=2.5 exits 0 launch "${run[@]}" -o slow.h5 --steps 1

# So is a job that is suspended as a whole for longer than the timeout.
FAULT_CALL=rename FAULT_PATH=paused.h5 FAULT_SECONDS=0.2 \
    start job.log launch "${run[@]}" -o paused.h5 --checkpoint-every 1 --stop-after 5
kill -STOP "$(<pid.0)" "$(<pid.1)" "$(<pid.2)"
sleep 2.5
kill -CONT "$(<pid.0)" "$(<pid.1)" "$(<pid.2)"
ends 75

# And one whose heartbeats are blocked.
on-host n2 ip rule add ipproto udp blackhole
FAULT_CALL=rename FAULT_PATH=blocked.h5 FAULT_SECONDS=2.5 exits 0 launch "${run[@]}" -o blocked.h5 --steps 1
says '1 of 3 ranks cannot be heard'
