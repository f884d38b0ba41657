#!/usr/bin/env bash
# A read that never returns yields to a signal, and one that crashes HDF5 gives the usual message.
# shellcheck source=tests/cluster/common.sh
source "$SCREE_SOURCE/tests/cluster/common.sh"
prepare_training

# Nobody writes to the pipes. Each run holds its lock by the time that it opens one.
declare -A stuck
for name in TERM INT twice; do
    mkfifo $name.pipe
    "$SCREE" "${training[@]}" --init-from $name.pipe -o $name.h5 2>$name.log &
    stuck[$name]=$!
    await test -e $name.h5.lock
    kill -s "${name/twice/INT}" $!
done
sleep 2
kill -INT "${stuck[twice]}"
for name in "${!stuck[@]}"; do
    job=${stuck[$name]} ends 75
done
grep -q 'before any update' TERM.log
grep -q 'before any update' INT.log
grep -q 'stopped at once' twice.log
exits 0 scree "${training[@]}" --epochs 1 -o TERM.h5 --resume
stands_alone TERM.h5

# A stop while text is converted does not wait for the faulty last line, and leaves no copy.
{ echo a,y && seq -f %.0f,0.5 1000000 && echo 1,2,3; } >long.csv
FAULT_CALL=lock FAULT_PATH=text.h5 FAULT_SIGNAL=$(kill -l TERM) SCREE=$RANK \
    exits 75 scree train long.csv --y y -o text.h5
says 'stopped on request'
[[ -z $(compgen -G 'scree-*') ]]

crash() {
    FAULT_SIGNAL=$(kill -l SEGV) SCREE=$RANK "$@"
}
export FAULT_CALL=pread FAULT_PATH=data.h5 FAULT_TURN=4
crash refuses 'data.h5: HDF5 crashed in reading it' scree info data.h5
crash refuses 'data.h5: HDF5 crashed in reading it' on 2 "${training[@]}" -o run.h5

# A crash elsewhere is not blamed on the file.
if FAULT_CALL=fsync FAULT_PATH=other.h5 FAULT_TURN=1 crash scree "${training[@]}" --epochs 1 -o other.h5 2>err; then
    die "a crash went unnoticed"
fi
[[ $(<err) != *damaged* ]]
