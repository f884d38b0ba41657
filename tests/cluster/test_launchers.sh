#!/usr/bin/env bash
# Launches that start separate copies, or hand out too few CPUs, unless care is taken.
# shellcheck source=tests/cluster/slurm.sh
source "$SCREE_SOURCE/tests/cluster/slurm.sh"
run="${training[*]} --epochs 1"
export ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0

# In an interactive shell a command runs alone, and a step that it starts is one job.
cat >wrapper <<END
#!/bin/sh
"$SCREE" "\$@" || exit
END
cat >typed <<END
./wrapper $run -o alone.h5
srun --overlap --mpi=pmix ./wrapper $run -o step.h5
srun --overlap --mpi=none ./wrapper $run -o copies.h5 2>copies.log
END
chmod +x wrapper
exits 0 timeout 100 script -qec 'srun -N 2 -n 2 --pty bash -c "bash typed; true"' /dev/null < <(sleep 100 2>&-)
[[ $(field alone.h5 .ranks) == 1 && $(field step.h5 .ranks) == 2 ]]
grep -q 'separate copies' copies.log
[[ ! -e copies.h5 ]]

command -v mpiexec.hydra >/dev/null || skip "no MPICH launcher"
for port in '' -pmi-port; do
    refuses 'separate copies' timeout 60 mpiexec.hydra -launcher fork $port -n 2 \
        "$SCREE" "${training[@]}" -o copies.h5 </dev/null
    [[ ! -e copies.h5 ]]
done

# Each node has two ranks of four CPUs.
cat >count-cpus <<'END'
#!/bin/sh
echo "$(hostname) $SLURM_CPUS_ON_NODE"
END
chmod +x count-cpus
for launcher in srun mpirun; do
    RANK=./count-cpus adapt threads.sbatch $launcher $launcher
    submit $launcher
    job_ends 0
    [[ $(sort $launcher.log | xargs) == 'n1 8 n1 8 n2 8 n2 8' ]] || die "$(<$launcher.log)"
done

# The last task of an array has the array's id. It alone stops early, and it alone is requeued.
was_requeued() {
    [[ $(scontrol show job "${id}_$1") == *Restarts=1* ]]
}
adapt requeue.sbatch srun array --epochs 1 --stop-after 3
sed -i '/^LAUNCHER=/a ((SLURM_ARRAY_TASK_ID)) || sleep 100' array.sh
submit array --array=0-1 --nodes=1 --ntasks-per-node=1
await was_requeued 1
[[ $(field array-1.h5 .updates) == 3 ]]
[[ $(squeue -h -j "${id}_0" -o %T) == RUNNING ]]
! was_requeued 0 || die "the whole array was requeued"
