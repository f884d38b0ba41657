# shellcheck shell=bash
# Sourcing this runs the test again inside a private Slurm, with ways to submit the scripts of jobs/.
[[ -v CLUSTER_DIR ]] || exec "$SCREE_SOURCE/tests/cluster/cluster.sh" --slurm bash "$0"
# shellcheck source=tests/cluster/common.sh
source "$SCREE_SOURCE/tests/cluster/common.sh"
prepare_training

# adapt SCRIPT LAUNCHER NAME OPTION...: a copy in NAME.sh that writes NAME.h5, with the variables
# at its top changed as a user would. For mpirun it takes the LAUNCHER that the script suggests.
adapt() {
    local script=$1 launcher=$2 name=$3
    shift 3
    sed -e "s|^SCREE=.*|SCREE=$RANK|; s|^RUN=run|RUN=$name|" \
        -e "s|^OPTIONS=.*|OPTIONS=(${training[*]:2} $*)|" "$SCREE_SOURCE/jobs/$script" >"$name.sh"
    [[ $launcher == srun ]] || sed -i 's|^LAUNCHER=.* # or |LAUNCHER=|' "$name.sh"
}

# submit NAME SBATCH_OPTION...: as job $id, with its messages in NAME.log.
submit() {
    local name=$1
    shift
    id=$(sbatch --parsable -o "$name.log" --open-mode=append "$@" "$name.sh")
}

has_left_queue() {
    [[ -z $(squeue -h -j "$id") ]]
}

is_pending() {
    [[ $(squeue -h -j "$id" -o %T) == PENDING ]]
}

# job_ends STATUS: the job $id, or each task of that array.
job_ends() {
    await has_left_queue
    [[ $(scontrol show job "$id" | grep -o ' ExitCode=.*' | sort -u) == " ExitCode=$1:0" ]] ||
        die "job $id did not exit with $1: $(scontrol show job "$id"; tail -n 20 ./*.log)"
}
