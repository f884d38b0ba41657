#!/usr/bin/env bash
# Runs a command on the login host of a private cluster, then tears the cluster down:
#
#   cluster.sh [--nodes N] [--slurm] COMMAND...
#
# The hosts are n1 to nN (default 4), each a network namespace, joined by a bridge. The command has
#   mpirun -H n1,n2,...      over TCP
#   sbatch, srun, squeue...  with --slurm; every node has 16 CPUs
#   on-host HOST COMMAND     as ssh would; $CLUSTER_DIR holds Slurm's logs
#   set-link HOST up|down
# All of it lives in namespaces of its own, for process ids and mounts too, so several clusters can
# run at once and nothing outlives the command. Exits with 77 where that is not possible.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
PATH=$here/bin:$PATH:/usr/sbin:/sbin
network=10.77.0

skip() {
    echo "SKIPPED: $*"
    exit 77
}

make_hosts() {
    hostname login
    printf '127.0.0.1 localhost\n%s.254 login\n' "$network" >"$CLUSTER_DIR/hosts"
    ip -batch - <<END
link set lo up
link add name switch type bridge
address add $network.254/24 dev switch
link set switch up
END
    for ((node = 1; node <= nodes; node++)); do
        echo "$network.$node n$node" >>"$CLUSTER_DIR/hosts"
        mkdir -p "$CLUSTER_DIR/n$node/"{tmp,spool}
        ip netns add "n$node"
        ip link add name "n$node" up master switch type veth peer name eth0 netns "n$node"
        ip -netns "n$node" -batch - <<END
link set lo up
address add $network.$node/24 dev eth0
link set eth0 up
END
    done
    mount --bind "$CLUSTER_DIR/hosts" /etc/hosts
}

# The hosts share this machine's cores, so ranks are not bound to any and yield when idle.
configure_mpi() {
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export OMPI_MCA_plm_rsh_agent=$here/bin/on-host OMPI_MCA_plm_rsh_no_tree_spawn=1
    export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp
    export OMPI_MCA_btl_tcp_if_include=$network.0/24 OMPI_MCA_oob_tcp_if_include=$network.0/24
    export OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
    export OMPI_MCA_rtc=^hwloc
}

start_slurm() {
    export SLURM_CONF=$CLUSTER_DIR/slurm.conf
    sed "s|@DIR@|$CLUSTER_DIR|g; s|@NODES@|$nodes|g" "$here/slurm.conf" >"$SLURM_CONF"
    echo CgroupPlugin=cgroup/v1 >"$CLUSTER_DIR/cgroup.conf"
    slurmctld
    for ((node = 1; node <= nodes; node++)); do
        on-host "n$node" slurmd
    done
    for ((tries = 0; tries < 600; tries++)); do
        [[ $(sinfo -h -t idle -o '%D %t' 2>/dev/null) == "$nodes idle" ]] && return
        sleep 0.1
    done
    tail "$CLUSTER_DIR"/*.log >&2
    echo "FAILED: Slurm did not start" >&2
    return 1
}

arguments=("$@")
nodes=4 slurm=false
while true; do
    case ${1:?usage: cluster.sh [--nodes N] [--slurm] COMMAND...} in
    --nodes) nodes=$2 && shift 2 ;;
    --slurm) slurm=true && shift ;;
    *) break ;;
    esac
done

# The script starts itself again as process 1 of the new namespaces.
if (($$ != 1)) || [[ ${CLUSTER_DIR:-} != /run/cluster ]]; then
    isolate=(unshare --net --uts --ipc --mount --pid --mount-proc --kill-child)
    ((EUID == 0)) || skip "a private cluster needs root"
    command -v ip >/dev/null || skip "a private cluster needs iproute2"
    ! $slurm || command -v slurmctld >/dev/null || skip "a private Slurm needs slurm-wlm"
    "${isolate[@]}" ip link add name trial type veth || skip "namespaces cannot be made here"
    CLUSTER_DIR=/run/cluster exec "${isolate[@]}" bash "$0" "${arguments[@]}"
fi

unset "${!SLURM_@}"
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
mkdir "$CLUSTER_DIR"
make_hosts
configure_mpi
if $slurm; then
    start_slurm
fi
"$@"
