#!/usr/bin/env bash
# Bad input and divergence end all ranks with one message, and lose nothing.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"
scree synth linear --rows 200 --features 3 -o data.h5

for batch in all 20; do
    refuses 'diverged at step [0-9]+.*lower --lr' on 2 train data.h5 --optimizer sgd --lr 50 --batch $batch \
        --epochs 500 --checkpoint-every 1 --overwrite -o diverged.h5
    [[ $(field diverged.h5 .status) == diverged ]]
    holds "$(field diverged.h5 .objective) < 1e12"
    [[ $(values diverged.h5 /params/weight) != *@(nan|inf)* ]]
done
refuses 'diverged' scree train data.h5 --model mlp --hidden 8 --optimizer momentum --lr 1e4 --batch 20 -o network.h5

refuses 'absent.h5.*No such file' on 3 train absent.h5 -o run.h5
refuses 'data.h5.*target' on 3 train data.h5 --y target -o run.h5
scree synth linear --rows 199 --features 3 -o short.h5
h5copy -i data.h5 -s /x -o unequal.h5 -d /x
h5copy -i short.h5 -s /y -o unequal.h5 -d /y
refuses 'unequal.h5.*(200.*199|199.*200)' on 3 train unequal.h5 -o run.h5
printf 'x,y\n' >empty.csv
refuses 'empty.csv.*no rows' on 3 train empty.csv --y y -o run.h5
printf 'x,y\n1,0.5\n2,1\n3,1.5\n4,2\n5,2.5\ninf,3\n' >infinite.csv
refuses 'infinite.csv.*inf' on 3 train infinite.csv --y y -o run.h5
# The output is checked before the data are even opened.
refuses 'nowhere/run.h5' on 3 train absent.h5 -o nowhere/run.h5
refuses 'input' scree train data.h5 --overwrite -o ./data.h5
refuses 'absent.h5.*No such file' scree info absent.h5
refuses 'data.h5' scree eval data.h5 data.h5
[[ -z $(find . -name '*run.h5*') ]]

# The first batches have only targets of 0, so their loss is no measure of divergence.
awk 'BEGIN { print "x,y"; for (i = 0; i < 40000; i++) print sin(i) "," (i % 4000 == 7 ? 20000.5 : 0) }' >rare.csv
rare=(train rare.csv --y y --model linear --optimizer sgd --lr 1e-4 --batch 16 --epochs 2)
exits 0 on 2 "${rare[@]}" -o rare.h5
near "$(field rare.h5 .objective)" '20000.5 * 20000.5 / 4000' 1e-3
exits 75 scree "${rare[@]}" --memory 100K --stop-after 3 -o streamed.h5
exits 0 scree "${rare[@]}" --memory 100K --resume -o streamed.h5
same rare.h5 streamed.h5 /params 1e-9
