#!/usr/bin/env bash
# Formula fits as users run them, and the traps that other tools fall into.
# shellcheck disable=SC2016 # the dollars in single quotes are jq's
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

# table HEADER ROWS AWK_LIST: a CSV whose cells may use the row's i and a fixed noise e.
table() {
    echo "$1"
    awk -v OFS=, -v OFMT=%.17g "BEGIN { for (i = 0; i < $2; i++) { e = sin(i * i); print $3 } }"
}

# fit NAME DATA FORMULA INIT [OPTION...]: leaves NAME.h5 and its summary, NAME.json.
fit() {
    scree train "$2" --formula "$3" --init "$4" "${@:5}" -o "$1.h5" --overwrite --json --quiet >"$1.json"
}

# shows NAME JQ_CONDITION [OTHER]: of NAME's summary, with OTHER's as $other.
shows() {
    jq -e --slurpfile others "${3:-$1}.json" "\$others[0] as \$other
        | def near(\$value; \$tolerance): (. - \$value | fabs) <= \$tolerance * (\$value | fabs);
          $2" "$1.json" >/dev/null || die "not true: $2, of $(cat "$1.json")"
}

agree() {
    shows "$1" ".params | to_entries | all(.key as \$name | .value | near(\$other.params[\$name]; $3))" "$2"
}

# A power law through x = 0, from exponents below 1 and at 0.
table x,y 20 'i, 2 * i ^ 0.7' >power.csv
for start in a=1,b=0.5 a=1,b=0; do
    fit power power.csv 'y = a*x^b' "$start"
    shows power '.optimizer == "lm" and (.params.a | near(2; 1e-12)) and (.params.b | near(0.7; 1e-12))'
done

# Units change nothing.
decay='y = a*exp(-x/b) + c'
table x,y 60 'i / 10, 3 * exp(-i / 20) + 1 + e / 50' >decay.csv
table x,y 60 'i / 1e10, (3 * exp(-i / 20) + 1 + e / 50) / 1e9' >tiny.csv
fit decay decay.csv "$decay" a=1,b=1,c=0.5
fit tiny tiny.csv "$decay" a=1e-9,b=1e-9,c=0.5e-9
shows tiny '[("params", "std_errors") as $part | ("a", "b", "c") as $name
    | .[$part][$name] * 1e9 | near($other[$part][$name]; 1e-10)] | all' decay

table t,s,y 500 '1.7e9 + i, i, 5 + i / 100 + e' >stamps.csv
fit line stamps.csv 'y = a + b*s' a=0,b=0
fit stamps stamps.csv 'y = a + b*t' a=0,b=0
shows stamps '(.params.b | near($other.params.b; 1e-10)) and (.std_errors.b | near($other.std_errors.b; 1e-7))
    and (.params.a | near($other.params.a - 1.7e9 * $other.params.b; 1e-10))' line

# What the data cannot tell apart is named, and the rest keeps its errors.
for optimizer in lm gauss-newton; do
    fit product stamps.csv 'y = a*b*s + c' a=1,b=2,c=0 --optimizer "$optimizer"
    shows product '.std_errors.a == null and .std_errors.b == null and (.notes[0] | test("identifiable.*: a, b;"))
        and (.params.a * .params.b | near($other.params.b; 1e-10))
        and (.std_errors.c | near($other.std_errors.a; 1e-8))' line
done
table x,twin,flat,z,y 40 'i, i, 14.62, cos(i), i + cos(i) + e / 3' >twins.csv
scree train twins.csv --y y --model linear -o twins.h5 --json --quiet >twins.json
shows twins '(.notes | any(test("identifiable.*: x, twin, flat"))) and .coefficients[3].std_error > 0'

# Weight 0 is a deleted row, even one that the formula cannot take, and weight 2 a repeated one.
table x,y,w 30 'i + 1, (i % 3 ? exp(1 + i / 10 + e / 9) : -1), i % 3' >weighted.csv
awk -F, 'NR == 1 { print } { for (k = 0; k < $3 + 0; k++) print }' weighted.csv >repeated.csv
fit weighted weighted.csv 'log(y) = a + x^b' a=1,b=1 --weights w
fit repeated repeated.csv 'log(y) = a + x^b' a=1,b=1
agree weighted repeated 1e-11
shows weighted '.degrees_of_freedom == 18'
refuses 'left side .* y = -1' fit bad weighted.csv 'log(y) = a + x^b' a=1,b=1

# With one shard's targets 1,000 times larger, three ranks take the steps that one does.
table x,y 90 'i % 30, (i < 60 ? 1 : 1000) * (exp(-(i % 30) / 9) + e / 50)' >uneven.csv
fit alone uneven.csv "$decay" a=1,b=1,c=0
on 3 train uneven.csv --formula "$decay" --init a=1,b=1,c=0 -o spread.h5 --json --quiet >spread.json
agree spread alone 1e-10
paste <(values alone.h5 /trace/loss) <(values spread.h5 /trace/loss) |
    awk 'NR <= 8 && ($1 / $2 - 1) ^ 2 > 1e-18 { exit 1 }'

# A search finds the same fit on any number of ranks, and one bad start does not end the others.
table x,y 5000 'i * 3, 2 * sin(i / 40 + 1) + e' >wave.csv
wave=(train wave.csv --formula 'y = a*sin(w*x + p)' --init 'a=1,w=1,p=1' --reproducible --json --quiet)
scree "${wave[@]}" -o wave.h5 >wave.json
on 3 "${wave[@]}" -o waves.h5 >/dev/null
shows wave '(.params.w | fabs | near(1 / 120; 1e-3)) and (.notes | any(test("search")))'
same wave.h5 waves.h5 /params
for ranks in 1 2; do
    on "$ranks" minimize --objective 'x - 2*log(x)' --init x=-1 --starts 6 -o bad.h5 --overwrite --json --quiet >bad.json
    shows bad '.params.x | near(2; 1e-9)'
done
refuses 'any of the 3 starts' scree minimize --objective 'log(-1 - x^2)' --init x=1 --starts 3 -o none.h5

# Counts are predicted as the formula reads, down to 0.
table x,y 6 'i, 3 * i' >counts.csv
fit counts counts.csv 'y = a*x' a=1 --loss poisson
scree predict counts.h5 counts.csv -o expected.h5 --quiet
paste <(values expected.h5 /prediction) <(seq 0 3 15) | awk '($1 - $2) ^ 2 > 1e-24 { exit 1 }'
scree eval counts.h5 counts.csv --json >scored.json
shows scored '.loss | near($other.objective; 1e-12)' counts
refuses 'not a positive expected count .* x = 0' fit bad decay.csv 'y = a*x' a=1 --loss poisson

# Other methods reach the same fit, and a resumed one the same bits.
for optimizer in gauss-newton newton newton-cg lbfgs; do
    fit other tiny.csv "$decay" a=1e-9,b=1e-9,c=0.5e-9 --optimizer "$optimizer"
    agree other tiny 1e-7
done
exits 75 fit resumed decay.csv "$decay" a=1,b=1,c=0.5 --stop-after 2
scree train decay.csv --formula "$decay" --init a=1,b=1,c=0.5 -o resumed.h5 --resume --quiet >/dev/null
same resumed.h5 decay.h5 /params
same resumed.h5 decay.h5 /covariance

# A bound or an equality that holds is the same as a smaller model.
fit fixed decay.csv 'y = a*exp(-x/b) + 0.75' a=1,b=1
fit bounded decay.csv "$decay" a=1,b=1,c=0.5 --bounds c=:0.75
fit constrained decay.csv "$decay" a=1,b=1,c=0.5 --constraint '4*c == 3'
shows bounded '.params.c == 0.75 and .std_errors.c == null and (.notes[0] | test("at a bound.*: c;"))'
for run in bounded constrained; do
    agree fixed "$run" 1e-7
    shows "$run" '.std_errors.b | near($other.std_errors.b; 1e-6)' fixed
done

# A minimum at which the Jacobian loses rank is still one: the best slope that is not negative is 0.
fit mean decay.csv 'y = c' c=0
fit level decay.csv 'y = c + a^2 * x' a=1,c=0
agree mean level 1e-6

# Predictions are of the left side, and need only the right side's columns.
table 'flow rate,y' 10 'i, exp(1 + 2 * i)' >flow.csv
fit flow flow.csv 'log(y) = a + b*"flow rate"' a=0,b=0
printf 'flow rate\n20\n' >new.csv
scree predict flow.h5 new.csv -o predicted.h5 --quiet
near "$(values predicted.h5 /prediction)" 41 1e-12
scree eval flow.h5 flow.csv --json >scored.json
shows scored '.rows == 10 and .rmse < 1e-12'

fit sparing decay.csv 'y = a*x + b' a=0,b=0 --l1 1e6 --batch 8 --epochs 1
shows sparing '.optimizer == "adam" and .params.a == 0'

# Mistakes.
exits 2 fit bad decay.csv 'y = a*exp(-x/b))' a=1,b=1
says 'character 16'
refuses 'tau' fit bad decay.csv 'y = a*exp(-x/tau) + c' a=1,c=1
says 'x, y'
says 'a, c'
refuses 'right side .* x = 0' fit bad decay.csv 'y = a*log(x)' a=1
refuses 'not a count .* y = -1' fit bad weighted.csv 'y = a*x' a=0 --loss poisson

# A name of --init that is also a column.
exits 2 fit bad decay.csv 'y = a*exp(x/20)' a=1,x=1
says 'names the column x'
exits 0 scree train stamps.csv --formula 'y = t + b*s' --init t=0,b=0 -o hidden.h5
says 't from --init, not from the column'
