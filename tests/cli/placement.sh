#!/usr/bin/env bash
# Ranks and threads keep to NUMA domains. hwloc is told that each of two cores is a domain, so the
# binding of threads is real, while memory has nowhere else to go.
# shellcheck source=tests/cluster/common.sh
source "$SCREE_SOURCE/tests/cluster/common.sh"
[[ ! -v SCREE_LACKS_HWLOC ]] || skip "built without hwloc"
taskset -c 0,1 grep -q 'Cpus_allowed_list:.0-1$' /proc/self/status || skip "needs cores 0 and 1"
scree synth mlp --rows 2000 --features 64 -o data.h5 --quiet >/dev/null
endless=(train data.h5 --model mlp --hidden "256,64" --optimizer adam --batch 1000 --epochs 1e8 --overwrite -o run.h5)
domains=(taskset -c "0,1" env HWLOC_THISSYSTEM=1 HWLOC_SYNTHETIC="numa:2 pu:1")

# runs_on RANK CORES: the distinct lists of cores that its threads may use.
runs_on() {
    [[ $(awk '/^Cpus_allowed_list/ { print $2 }' /proc/"$(<pid."$1")"/task/*/status | sort -u | xargs) == "$2" ]]
}
main_runs_on() {
    grep -q "Cpus_allowed_list:.$2\$" /proc/"$(<pid."$1")"/status
}
stop() {
    kill -USR1 "$(<pid.0)"
    ends 75
}

start ranks.log timeout 60 mpirun -n 2 "${domains[@]}" "$RANK" "${endless[@]}" --threads 1
main_runs_on 0 0
main_runs_on 1 1
stop

start threads.log timeout 60 "${domains[@]}" "$RANK" "${endless[@]}" --threads 2
await runs_on 0 "0-1 1"
stop

start small.log timeout 60 "${domains[@]}" "$RANK" "${endless[@]}" --threads 1
runs_on 0 0-1
stop

# With no domains, a second thread still gives up the first one's core.
keeps_apart() {
    runs_on 0 "0-1 1" || runs_on 0 "0 0-1"
}
start apart.log timeout 60 taskset -c 0,1 "$RANK" "${endless[@]}" --threads 2
await keeps_apart
main_runs_on 0 0-1
stop
