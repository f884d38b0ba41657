# shellcheck shell=bash
# What the shell tests share. tests/launch.sh sets the environment and the scratch folder.
set -euo pipefail
trap 'echo "FAILED at ${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND" >&2' ERR
set -E
shopt -s inherit_errexit

die() {
    echo "FAILED: $*" >&2
    exit 1
}

skip() {
    echo "SKIPPED: $*"
    exit 77
}

need_reference_data() {
    [[ -d $SCREE_REFERENCE_DATA ]] || skip "no reference data at $SCREE_REFERENCE_DATA"
}

scree() {
    timeout 120 "$SCREE" "$@"
}

# on RANKS ARGS...: scree under mpirun. Open MPI's own start-up leaks, so leaks go unchecked here.
on() {
    local ranks=$1
    shift
    ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 timeout 120 mpirun -n "$ranks" "$SCREE" "$@" </dev/null
}

# exits STATUS COMMAND...: leaves the output in the files out and err.
exits() {
    local expected=$1 status=0
    shift
    "$@" >out 2>err || status=$?
    [[ $status == "$expected" ]] || die "'$*' exited with $status, not $expected: $(cat out err)"
}

# says PATTERN: the last `exits` command printed it.
says() {
    grep -qE -- "$1" out err || die "no '$1' in: $(cat out err)"
}

# refuses PATTERN COMMAND...: status 1, with the one message and no HDF5 error stack.
refuses() {
    local pattern=$1
    shift
    exits 1 "$@"
    [[ $(grep -c '^scree: error' err) == 1 ]] || die "not one message from '$*': $(cat err)"
    ! grep -q HDF5-DIAG err || die "an HDF5 error stack from '$*'"
    says "$pattern"
}

# jq orders null and NaN below all numbers. It reads ~/.jq first, and these are its operators' names.
export HOME=$PWD/.home
mkdir -p "$HOME"
cat >"$HOME/.jq" <<'END'
def ordered: if type == "number" and (isnan | not) then . else error("\(.) is not a number") end;
def compare(a; b): (a | ordered) as $a | (b | ordered) as $b | if $a < $b then -1 elif $a > $b then 1 else 0 end;
def _less(a; b): compare(a; b) == -1;
def _lesseq(a; b): compare(a; b) != 1;
def _greater(a; b): compare(a; b) == 1;
def _greatereq(a; b): compare(a; b) != -1;
END

# field RUN.h5 .JQ.PATH: one value of the run's summary. A missing one equals nothing, not even another.
field() {
    scree info "$1" --json | jq -r "($2) | if . == null then error(\"missing\") else . end" ||
        { echo "no $2 in $1, says process $BASHPID" && false; }
}

# holds JQ_CONDITION: as in `holds "$a < 2 * $b"`.
holds() {
    [[ $1 != *null* && $(jq -n "$1") == true ]] || die "not true: $1"
}

# near VALUE EXPECTED TOLERANCE: relative, or absolute around 0.
near() {
    holds "(($1) - ($2) | fabs) <= $3 * (if ($2) == 0 then 1 else ($2) | fabs end)"
}

# values FILE DATASET: its numbers, one on each line.
values() {
    h5dump -d "$2" -m %.17g -y -w 1 -O /dev/null -o /dev/stdout "$1" | tr -d ' ,' | grep .
}

# same A.h5 B.h5 PATH [TOLERANCE]: equal bits, or within the absolute tolerance.
same() {
    local report
    if ! report=$(h5diff ${4:+-d "$4"} -c "$1" "$2" "$3") || [[ -n $report ]]; then
        die "$3 differs between $1 and $2: $report"
    fi
}
