#!/usr/bin/env bash
# Text given directly to train, eval and predict, and what is left when it cannot be read or written.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

# y = 2 x + 1, and 3 more on sand.
printf 'x,soil,y\n0.5,clay,2\n1,sand,6\n1.5,clay,4\n2,sand,8\n4,clay,9\n' >clean.csv
{ printf '\xef\xbb\xbfTrial 3\r\n\r\n'; tr ,. ';,' <clean.csv | sed 's/^/;/; s/$/\r/'; } | gzip >messy.gz
scree train clean.csv --y y --model linear -o clean.h5 --quiet
on 2 train messy.gz --y y --model linear -o messy.h5 --quiet
same clean.h5 messy.h5 /params 1e-9
printf 'soil x\nsand 10\nclay NA\nclay -1\n' >new.txt
scree predict messy.h5 new.txt -o out.csv
mapfile -t predicted <out.csv
near "${predicted[1]}" 24 1e-6
[[ ${predicted[2]} == NA ]]
near "${predicted[3]}" -1 1e-6

sed '4s/1.5/oops/' clean.csv >stray.csv
refuses "stray.csv: line 4: 'oops'" on 2 train stray.csv --y y --model linear -o stray.h5
[[ ! -e stray.h5 ]]
scree train stray.csv --x soil --y y --model linear -o unused.h5 --quiet
scree train stray.csv --na oops --y y --model linear -o dropped.h5 --quiet
[[ $(field dropped.h5 .rows_dropped) == 1 ]]

# y = 1 + 2 x[0] + 3 x[1] + 5 x[2]. The test file has no index 0 to tell its base by, and is narrower.
printf '3 0:1\n4 1:1\n6 2:1\n1\n11 2:1 0:1 1:1\n' >train.svm
printf '7 1:2\n-2 1:-1\n' >test.svm
scree convert train.svm -o train.h5
scree convert test.svm -o test.h5
for training in train.svm train.h5; do
    scree train $training --model linear -o sparse.h5 --overwrite --quiet
    for testing in test.svm test.h5; do
        near "$(scree eval sparse.h5 $testing --json | jq .rmse)" 0 1e-3
    done
done

without_room() (
    ulimit -f 64
    scree "$@"
)
mkdir full
seq 100000 >long.txt
refuses 'cannot write \(File too large' without_room convert long.txt -o full/data.h5
refuses 'cannot write \(File too large' without_room synth sparse -o full/data.h5
[[ -z $(ls -A full) ]]
