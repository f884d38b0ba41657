# shellcheck shell=bash
# shellcheck source=tests/cluster/common.sh
source "$SCREE_SOURCE/tests/cluster/common.sh"
prepare_training

# survive_kills COUNT RANKS: SIGKILL at seeded moments to runs that save at every update.
survive_kills() {
    local count=$1 ranks=$2 kills=0 updates=0 status launch=(scree)
    local run=("${training[@]}" --epochs 30 --checkpoint-every 1 --resume)
    ((ranks == 1)) || launch=(on "$ranks")
    rm -f whole.h5 run.h5
    exits 0 "${launch[@]}" "${run[@]}" --checkpoint-every 1h -o whole.h5
    RANDOM=$count
    while ((kills < count)); do
        SCREE=$RANK start job.log "${launch[@]}" "${run[@]}" -o run.h5
        sleep "$((RANDOM % 3000))e-5"
        kill -KILL "$(<"pid.$((RANDOM % ranks))")" 2>/dev/null || true
        status=0
        wait "$job" || status=$?
        [[ $status == 0 || $status == 137 ]] || die "status $status: $(<job.log)"
        ! grep damaged job.log || die "a kill damaged the checkpoint"
        kills=$((kills + (status != 0)))
        [[ -e run.h5 ]] || ((updates == 0)) || die "the checkpoint is gone"
        [[ -e run.h5 ]] || continue
        has_updates run.h5 "$updates" || die "the checkpoint is unreadable or has gone back"
        updates=$(field run.h5 .updates)
        if [[ $(field run.h5 .status) == finished ]]; then
            same_run whole.h5 run.h5
            rm run.h5
            updates=0
        fi
    done
    exits 0 "${launch[@]}" "${run[@]}" --checkpoint-every 1h -o run.h5
    same_run whole.h5 run.h5
    stands_alone run.h5
}

# survive_each CALL RANKS: every such call of a run fails in turn, or is where FAULT_SIGNAL strikes.
survive_each() {
    local call=$1 ranks=$2 turn status launch=(scree)
    local run=("${training[@]}" --reproducible --steps 3 --checkpoint-every 1 --resume)
    ((ranks == 1)) || launch=(on "$ranks")
    rm -f whole.h5
    exits 0 scree "${run[@]}" -o whole.h5
    for ((turn = 1; ; turn++)); do
        rm -rf fault disk
        mkdir disk
        status=0
        FAULT_CALL=$call FAULT_TURN=$turn FAULT_PATH=disk SCREE=$RANK \
            "${launch[@]}" "${run[@]}" -o disk/run.h5 >out 2>err || status=$?
        [[ -e fault ]] || break
        if [[ ! -v FAULT_SIGNAL ]]; then
            [[ $status == 1 && $(grep -c '^scree: error.*run.h5' err) == 1 ]] ||
                die "$call $turn gave status $status and: $(<err)"
            [[ ! -e disk/run.h5.lock && -z $(find disk -name '*.tmp-*') ]]
        fi
        # A save makes at most two calls of a kind.
        ((turn <= 2)) || has_updates disk/run.h5 $(((turn - 1) / 2))
        exits 0 scree "${run[@]}" -o disk/run.h5
        ! grep damaged err || die "$call $turn damaged the checkpoint"
        same_run whole.h5 disk/run.h5
        stands_alone disk/run.h5
    done
    ((status == 0 && turn > 3)) || die "only $((turn - 1)) calls of $call were seen"
}
