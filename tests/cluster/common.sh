# shellcheck shell=bash
# What the tests of stopping, resuming and clusters share.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

# await COMMAND...: until it succeeds.
await() {
    local deadline=$((SECONDS + 60))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || die "gave up waiting for '$*': $(tail -n 20 ./*.log)"
        sleep 0.01
    done
}

# ./rank is scree, but leaves its process id in pid.RANK and obeys the FAULT_ variables of faults.c.
cat >rank <<END
#!/bin/sh
echo \$\$ >pid.\${OMPI_COMM_WORLD_RANK:-\${SLURM_PROCID:-\${PMI_RANK:-0}}}
export ASAN_OPTIONS=\$ASAN_OPTIONS:detect_leaks=0:verify_asan_link_order=0
LD_PRELOAD="$SCREE_BUILD/tests/cluster/libfaults.so \${LD_PRELOAD:-}" exec "$SCREE" "\$@"
END
chmod +x rank
# shellcheck disable=SC2034 # for the tests, as in `SCREE=$RANK scree ...`
RANK=$PWD/rank

# start LOG COMMAND...: in the background, as process $job, and returns once it is training.
start() {
    local log=$1
    shift
    rm -f "$log"
    "$@" >"$log" 2>&1 </dev/null &
    job=$!
    await grep -q ' of [0-9]* thread' "$log"
}

# ends STATUS: the job that `start` started.
ends() {
    local status=0
    wait "$job" || status=$?
    [[ $status == "$1" ]] || die "the job exited with $status, not $1: $(tail -n 20 ./*.log)"
}

has_updates() {
    (($(field "$1" .updates) >= $2))
}

# same_run A.h5 B.h5 [TOLERANCE]
same_run() {
    local path
    for path in /params /trace/update /trace/loss; do
        same "$1" "$2" "$path" "${3:-}"
    done
}

# stands_alone RUN.h5: no fallback, claim or temporary file is left beside it.
stands_alone() {
    [[ $(echo "$1"*) == "$1" ]] || die "left behind: $(echo "$1"*)"
}

# spoil FILE: inverts a byte in the middle.
spoil() {
    local place=$(($(stat -c %s "$1") / 2)) byte
    byte=$(od -An -tu1 -j "$place" -N1 "$1")
    printf '%b' "\\x$(printf %x $((byte ^ 255)))" | dd of="$1" bs=1 seek="$place" conv=notrunc status=none
}

# A small network whose epochs have 10 updates, in $training, and the data for it.
prepare_training() {
    scree synth mlp --rows 317 --features 5 -o data.h5 --quiet >/dev/null
    # shellcheck disable=SC2034 # for the tests
    training=(train data.h5 --model mlp --hidden 8 --optimizer adam --batch 32)
}
