#!/usr/bin/env bash
# Help, mistakes on the command line, and what goes to which stream.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

exits 2 scree
exits 0 scree --version
says '^HDF5: [0-9]'
for command in $(scree --help | awk '/^commands:/ { listed = 1; next } !NF { listed = 0 } listed { print $1 }'); do
    exits 0 scree "$command" --help
    says "^  (mpirun .*)?scree $command "
done

misuse() {
    local pattern=$1
    shift
    exits 2 scree "$@"
    says "$pattern"
}
misuse 'did you mean train' trian
misuse 'did you mean train' help trian
misuse 'did you mean --epochs' train data.h5 --epocs 3 -o run.h5
misuse 'did you mean --lr' train data.h5 -lr 3 -o run.h5
misuse 'did you mean adam' train data.h5 --optimizer adma -o run.h5
misuse '--lr needs a value' train data.h5 --lr -o run.h5
misuse 'eval does not take --lr' eval run.h5 data.h5 --lr 1
misuse '-o is missing' train data.h5
misuse 'argument is missing' eval run.h5
misuse 'only one of' train data.h5 --model mlp --formula 'y = a' -o run.h5
misuse '--checkpoint-every' train data.h5 --checkpoint-every often -o run.h5
exits 2 on 3 train data.h5 --epocs 3 -o run.h5
[[ $(grep -c 'did you mean' err) == 1 ]]

scree synth linear --rows 500 --features 3 -o data.h5
misuse "--bounds names 'q'" train data.h5 --bounds q=0:1 -o run.h5
misuse 'low end' train data.h5 --bounds 2:1 -o run.h5
misuse 'these work here:.* adam' train data.h5 --optimizer newton --batch 10 -o run.h5

misuse 'only one of' train data.h5 --init zeros --init-from other.h5 -o run.h5

# A list may come in pieces.
scree minimize --objective '(a-3)^2 + (b+3)^2' --init a=0 --init b=0 --bounds a=:1 --bounds b=-2:+inf -o pieces.h5
[[ $(field pieces.h5 '"\(.params.a) \(.params.b)"') == '1 -2' ]]
refuses 'pieces.h5: it has no /params/weight' scree train data.h5 --init-from pieces.h5 -o run.h5
refuses 'no parameter c' scree minimize --objective 'a + c' --init a=0,c=0 --init-from pieces.h5 -o run.h5

exits 2 on 1 train data.h5 -o run.h5 : -n 1 "$SCREE" train data.h5 --l2 1 -o run.h5
says 'ranks 0 and 1 differ in --l2'

exits 0 on 2 train data.h5 --l2=0.1 -o run.h5
[[ $(wc -l <err) == 1 ]]
grep -q 'data.h5: 500 rows.*regression by linear.*auto chose' err
grep -q '^converged' out
exits 0 scree train data.h5 --optimizer newton --lr 0.1 --overwrite -o run.h5
says 'newton has no use for --lr'
exits 0 scree train data.h5 --quiet --json --overwrite -o run.h5
[[ ! -s err && $(jq -r .status out) == converged ]]

# A bar on a terminal; none in a log.
slow=(train data.h5 --optimizer sgd --batch 1 --epochs 1000000 --time-limit 1 --overwrite -o run.h5)
TERM=xterm script -qec "$SCREE ${slow[*]}" /dev/null >terminal </dev/null || [[ $? == 75 ]]
grep -qE '\[[#.]+\] +[0-9]+%  loss .* rows/s .* left' terminal
exits 75 scree "${slow[@]}"
[[ $(<err) != *$'\r'* ]]
