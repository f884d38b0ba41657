#!/usr/bin/env bash
# Scaling studies under Slurm: as one job for each node count, and inside an allocation.
# shellcheck source=tests/cluster/slurm.sh
source "$SCREE_SOURCE/tests/cluster/slurm.sh"

queue_is_empty() {
    [[ -z $(squeue -h) ]]
}

study=(scale --nodes "1,3" --ranks-per-node 2 --repeats 1 --submit -o 'a study' -- "${training[@]}" --epochs 2)
exits 0 scree "${study[@]}" --precision f64
says 'submitted job .* for 3 nodes'
await queue_is_empty
exits 0 scree scale -o 'a study' --json
[[ $(jq -c '[.points[] | [.ranks, .hosts]], .same_loss, .missing_runs' out | xargs) == '[[2,1],[6,3]] true 0' ]]
exits 0 scree "${study[@]}" --precision f64
[[ $(<err) != *submitted* ]]

for launcher in srun mpirun; do
    adapt scaling.sbatch "$launcher" "$launcher" --epochs 1
    sed -i 's/^RANKS=.*/RANKS=2,4/; s/^REPEATS=.*/REPEATS=1/' "$launcher.sh"
    submit "$launcher"
    job_ends 0
    [[ $(jq -c '.points[1] | [.ranks, .hosts]' "$launcher-study/scaling.json") == '[4,2]' ]]
done
