#!/usr/bin/env bash
# Damage, two jobs on one output, requeued jobs, and resuming a run that has ended.
# shellcheck source=tests/cluster/common.sh
source "$SCREE_SOURCE/tests/cluster/common.sh"
prepare_training
run=("${training[@]}" --reproducible --epochs 3 --checkpoint-every 5)
exits 0 scree "${run[@]}" -o whole.h5
stands_alone whole.h5

# Damage falls back to the checkpoint before, with hard links and without.
for call in none link; do
    FAULT_CALL=$call FAULT_PATH=previous SCREE=$RANK exits 75 scree "${run[@]}" -o $call.h5 --stop-after 13
    spoil $call.h5
    refuses damaged scree info $call.h5
    refuses damaged scree predict $call.h5 data.h5 -o prediction.h5
    exits 0 on 2 "${run[@]}" -o $call.h5 --resume
    says 'damaged.*previous checkpoint'
    same_run whole.h5 $call.h5
    stands_alone $call.h5
done
spoil link.h5
refuses 'link.h5.*damaged' on 2 "${run[@]}" -o link.h5 --resume

# An ended run is left alone, unless it is given more epochs.
cp whole.h5 more.h5
exits 0 scree "${run[@]}" -o more.h5 --resume
cmp whole.h5 more.h5
exits 0 scree "${run[@]}" -o more.h5 --resume --epochs 4
[[ $(field more.h5 .updates) == 40 ]]

# --overwrite in a requeued job keeps that job's progress, and no other's.
SLURM_JOB_ID=7 exits 75 scree "${run[@]}" -o job.h5 --overwrite --stop-after 4 --time-limit 1h
for job_and_updates in 7:8 9:4; do
    SLURM_JOB_ID=${job_and_updates%:*} SLURM_RESTART_COUNT=1 \
        exits 75 scree "${run[@]}" -o job.h5 --overwrite --stop-after 4 --time-limit 1h
    [[ $(field job.h5 .updates) == "${job_and_updates#*:}" ]]
done

# A live job keeps others out and can be read; a dead one does not. With locks, then with a lease.
endless=("${training[@]}" --epochs 1e8 --checkpoint-every 0.1s)
for call in none lock; do
    export FAULT_CALL=$call FAULT_PATH=.lock
    rm -f live.h5*
    SCREE=$RANK start live.log scree "${endless[@]}" -o live.h5
    holder=$(<pid.0)
    await has_updates live.h5 1
    [[ $(field live.h5 .status) == running ]]
    h5dump live.h5 >/dev/null
    SCREE=$RANK refuses "another job.*$holder" scree "${endless[@]}" -o live.h5 --overwrite
    kill -KILL "$holder"
    ends 137
    touch live.h5.tmp-1@another-host
    SCREE=$RANK exits 75 scree "${endless[@]}" -o live.h5 --resume --stop-after 1
    rm live.h5.previous
    stands_alone live.h5
done
