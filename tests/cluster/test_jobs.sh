#!/usr/bin/env bash
# Every script of jobs/, with srun and with mpirun, and the launches that must be refused.
# shellcheck source=tests/cluster/slurm.sh
source "$SCREE_SOURCE/tests/cluster/slurm.sh"
options=(--epochs 2 --reproducible)
exits 0 scree "${training[@]}" "${options[@]}" -o whole.h5
exits 0 scree "${training[@]}" "${options[@]}" --lr 0.003 --batch 512 -o last-setting.h5

# runs SCRIPT RANKS SBATCH_OPTION...
runs() {
    local script=$1 ranks=$2 name=$launcher-$1
    shift 2
    adapt "$script.sbatch" "$launcher" "$name" "${options[@]}"
    submit "$name" "$@"
    job_ends 0
    if [[ $script == array ]]; then
        [[ -e $name-0.h5 && -e $name-1.h5 ]]
        name=$name-2
        same_run last-setting.h5 "$name.h5"
    else
        same_run whole.h5 "$name.h5"
    fi
    [[ $(field "$name.h5" .ranks) == "$ranks" ]]
}

for launcher in srun mpirun; do
    runs one-node 3 --ntasks=3
    runs many-nodes 8 --ntasks-per-node=2
    runs threads 4
    [[ $(field $launcher-threads.h5 .threads) == 4 ]]
    runs array 2 --nodes=2 --ntasks=2
    runs requeue 2 --ntasks-per-node=1
done

adapt mpirun.sh mpirun hosts "${options[@]}"
sed -i 's/^RANKS=.*/RANKS=3/; s/^HOSTS=/&n1:1,n2:1,n3:1/' hosts.sh
exits 0 timeout 60 bash hosts.sh
same_run whole.h5 hosts.h5
[[ $(field hosts.h5 .ranks) == 3 ]]

for interface in none pmi2; do
    refuses --mpi=pmix timeout 60 srun --mpi=$interface -N 3 "$SCREE" "${training[@]}" -o copies.h5
    [[ -z $(find . -name 'copies*') ]]
done
exits 0 timeout 60 srun --mpi=none -n 1 "$SCREE" "${training[@]}" "${options[@]}" -o single.h5

# With no launcher in a job of several tasks. Slurm's shortest limit is a minute, so this squeue
# passes on the real one's answer with the time left cut short.
mkdir hurried
cat >hurried/squeue <<END
#!/bin/sh
$(command -v squeue) "\$@" | sed 's/ [0-9:]*$/ 0:01/'
END
chmod +x hurried/squeue
PATH=$PWD/hurried:$PATH sbatch --parsable -o bare.log --ntasks=3 --time=10 \
    --wrap "$SCREE ${training[*]} --epochs 1e8 -o bare.h5" >job-id
id=$(<job-id)
job_ends 75
grep -q 'time limit' bare.log

# A disk that is really full.
mkdir disk
mount -t tmpfs -o size=1M tmpfs disk
exits 75 scree "${training[@]}" "${options[@]}" -o disk/run.h5 --stop-after 3
head -c 1M /dev/zero >disk/ballast 2>/dev/null || truncate -s -8K disk/ballast
refuses 'No space left.*checkpoint is kept' \
    timeout 60 mpirun -H n1,n2 "$SCREE" "${training[@]}" "${options[@]}" -o disk/run.h5 --resume
rm disk/ballast
exits 0 scree "${training[@]}" "${options[@]}" -o disk/run.h5 --resume
says 'after update 3'
same_run whole.h5 disk/run.h5
