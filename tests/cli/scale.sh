#!/usr/bin/env bash
# Scaling studies on this machine: their figures, continuing, collecting and job scripts.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"
export ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0
scree synth logistic --rows 4000 --features 5 -o data.h5
train=(train data.h5 --optimizer adam --batch 100 --epochs 2)

scree scale --ranks 1 --repeats 2 -o strong -- "${train[@]}" >/dev/null
cp strong/ranks-1-run-2.h5 kept.h5
exits 0 scree scale --ranks 2,1 --repeats 2 -o strong -- "${train[@]}"
cmp kept.h5 strong/ranks-1-run-2.h5
says 'All counts reached the same loss'
tail -n 1 out | grep -qE '^At 2 ranks this run is limited by [a-z]+ .*largest count worth using is [12]'
figure() {
    jq ".points[$1].$2" strong/scaling.json
}
near "$(figure 1 speedup)" "$(figure 0 seconds) / $(figure 1 seconds)" 1e-12
near "$(figure 1 efficiency)" "$(figure 1 speedup) / 2" 1e-12
near "$(figure 1 serial_fraction)" "2 / $(figure 1 speedup) - 1" 1e-9
[[ $(wc -l <strong/scaling.csv) == 3 && -s strong/scaling.html ]]

exits 0 on 2 scale --ranks 1 --repeats 1 -o launched -- "${train[@]}"

rm strong/ranks-2-run-2.h5
exits 0 scree scale -o strong --json
[[ $(jq .missing_runs out) == 1 ]]
refuses 'another study' scree scale --ranks 1 -o strong -- "${train[@]}" --l2 1
refuses 'absent.h5' scree scale --ranks 2 -o failing -- train absent.h5
exits 2 scree scale --ranks 1 -o wrong -- train data.h5 --epocs 1

many=$((2 * $(nproc --all)))
((many > 16)) || {
    exits 0 scree scale --weak --ranks "1,$many" --repeats 1 -o weak -- "${train[@]}"
    says "$many ranks were oversubscribed"
    [[ $(field weak/ranks-1-run-1.h5 .rows) == $((4000 / many)) && $(field "weak/ranks-$many-run-1.h5" .rows) == 4000 ]]
    [[ $(field weak/ranks-1-run-1.h5 .updates) == $(field "weak/ranks-$many-run-1.h5" .updates) ]]
}

# A name that holds shell syntax reaches the program as it is.
# shellcheck disable=SC2016
name='a b;$(touch hit)`touch hit`'\''"
#SBATCH --x.h5'
cp data.h5 "$name"
scree scale --nodes 1 --repeats 1 --dry-run --launcher mpirun -o jobs -- train "$name" >job.sh
[[ ! -e jobs ]]
grep -qx '#SBATCH --nodes=1' job.sh
mkdir jobs
timeout 100 sh job.sh >/dev/null </dev/null
[[ ! -e hit && $(field jobs/ranks-1-run-1.h5 .rows) == 4000 ]]

# A run that ends short of its tolerance is timed like any other.
exits 0 scree scale --ranks 1 --repeats 1 -o short -- train data.h5 --optimizer lbfgs --steps 1
[[ $(field short/ranks-1-run-1.h5 .status) == not-converged ]]
