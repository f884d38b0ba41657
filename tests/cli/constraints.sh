#!/usr/bin/env bash
# --constraint and --starts, for functions and for models.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

# solve ARGS...: leaves the summary in `out`, for `expect`.
solve() {
    exits 0 scree "$@" --json --overwrite -o run.h5
}

# expect .JQ.PATH VALUE TOLERANCE
expect() {
    near "$(jq "$1" out)" "$2" "$3"
}

# Problem 71 of Hock and Schittkowski (1981).
hs71=(minimize --objective 'a*d*(a+b+c)+c' --init 'a=1,b=5,c=5,d=1' --bounds 1:5
    --constraint 'a*b*c*d >= 25' --constraint 'a^2+b^2+c^2+d^2 == 40' --constraint 'a + d <= 9')
for method in auto lbfgs newton-cg fd; do
    solve "${hs71[@]}" --optimizer $method
    expect .objective 17.0140173 1e-7
    expect .params.b 4.7429994 1e-5
    expect .constraints.violation 0 1e-5
    expect '.constraints.items[0].multiplier' 0.55229366 1e-3
    expect '.constraints.items[1].multiplier' 0.16146857 1e-3
    [[ $(jq -c '[.constraints.items[].active]' out) == '[true,true,false]' ]]
done
exits 75 scree "${hs71[@]}" --optimizer fd --stop-after 25 -o resumed.h5
on 2 "${hs71[@]}" --optimizer fd --resume --quiet -o resumed.h5
same run.h5 resumed.h5 /params

# A stop or a limit at any step, those of the KKT test included, changes nothing. At a limit the
# saved point meets the constraints.
solve "${hs71[@]}"
last=$(jq .updates out)
for updates in 2 $((last / 2)) $((last - 1)); do
    exits 75 scree "${hs71[@]}" --stop-after $updates --overwrite -o stopped.h5
    exits 3 scree "${hs71[@]}" --steps $updates --json --overwrite -o limited.h5
    expect .constraints.violation 0 1e-12
    for file in stopped.h5 limited.h5; do
        scree "${hs71[@]}" --steps 1000 --resume --quiet -o $file
        same run.h5 $file /params
        [[ $(field $file .evaluations) == "$(field run.h5 .evaluations)" ]]
    done
done

# Scree 0.1.0 wrote these, with --stop-after 12, and with --starts 3 --stop-after 1.
cp "$SCREE_SOURCE"/tests/fixtures/constraints-format-1/*.h5 .
exits 0 scree "${hs71[@]}" --resume --json -o alone.h5
says 'resuming after update 12'
expect .objective 17.0140173 1e-7
exits 0 scree "${hs71[@]}" --starts 3 --resume --json -o starts.h5
expect .objective 17.0140173 1e-7

# The point of a line that is nearest to the origin, with each kind of method.
for method in gd 'gd --lr 0.05' 'adam --lr 0.05' fista nelder-mead spsa; do
    # shellcheck disable=SC2086
    solve minimize --objective 'x^2 + y^2' --init x=0,y=0 --constraint 'x + 2*y >= 5' --optimizer $method
    expect .params.x 1 1e-4
    expect .params.y 2 1e-4
done
# Outside the constraint this one falls faster than any penalty rises.
solve minimize --objective '-x*y*z' --init x=1,y=1,z=1 --bounds 0: --constraint 'x + 2*y + 2*z <= 72'
expect .objective -3456 1e-8
# At the start this constraint has no slope.
solve minimize --objective 'x^2 + 2*y^2' --init x=0,y=0 --constraint 'x*y >= 1'
expect .objective '8 | sqrt' 1e-8

# Problem 13 has its minimum in a cusp, whose steep walls a random search takes for noise.
solve minimize --objective '(a-2)^2 + b^2' --init a=-2,b=-2 --bounds 0: --constraint 'b <= (1-a)^3' --optimizer random
expect .params.a 1 1e-2
# The violation is nothing beside these terms, and yet it is all that the constraint is about.
solve minimize --objective '(s - 1.7e9)^2 + (t - 1.7e9)^2' --init s=1.7e9,t=1.7e9 --constraint 't - s >= 6'
expect .objective 18 1e-5
# The product's slopes vanish at 0, where the objective is lower than anywhere feasible.
solve minimize --objective 'a + b + c' --init a=9,b=9,c=9 --bounds 0: --constraint 'a*b*c >= 1e-3'
expect .objective 0.3 1e-9
exits 3 scree minimize --objective 'x - y' --init x=1,y=1 --constraint 'x + y == 2' --overwrite -o run.h5
says 'falls without limit'
exits 3 scree minimize --objective '-log(x)' --init x=1,y=2 --constraint 'x >= y' --overwrite -o run.h5
says 'falls without limit'

cat >bowl.awk <<'END'
{ printf "%.17g\n", ($1 - 2)^2 + ($2 - 1)^2 }
END
solve minimize --command 'awk -f bowl.awk' --init x=0,y=0 --constraint 'x + y <= 1'
expect .params.x 1 1e-5

infeasible() {
    exits 3 scree minimize --objective 'x^2 + y^2' --init x=1,y=2 "$@" --overwrite -o run.h5
    says infeasible
}
infeasible --constraint 'x + y <= 1' --constraint 'x + y >= 2'
says 'is infeasible: its linear constraints'
infeasible --constraint 'x + y <= 1' --constraint 'x + y >= 2' --optimizer gd --lr 0.1
infeasible --constraint 'x^2 + y^2 <= -1' --optimizer nelder-mead
says 'locally infeasible'
infeasible --constraint 'x * y == 5' --bounds 0:2 --starts 3
exits 2 scree minimize --objective x^2 --init x=1 --constraint 'z <= 1' -o other.h5
refuses 'constraint.*not finite' scree minimize --objective x^2 --init x=-1 --constraint 'log(x) <= 1' -o other.h5

# A model's constraints are in the user's units: here they must equal a substitution.
scree synth linear --rows 300 --features 2 --quiet -o linear.h5
solve train linear.h5 --formula 'y = a*x[0] + (1-a)*x[1] + 2*a' --init a=0
slope=$(jq .params.a out)
for method in auto lm lbfgs; do
    solve train linear.h5 --constraint 'weight[0] + weight[1] == 1' --constraint 'bias == 2*weight[0]' \
        --optimizer $method
    near "$(values run.h5 /params/weight | sed -n 1p)" "$slope" 1e-6
done
shares=(train linear.h5 --l1 0.01 --constraint 'x[0]^2 + x[1]^2 == 1' --reproducible)
solve "${shares[@]}"
exits 75 on 3 "${shares[@]}" --stop-after $(($(jq .updates out) - 1)) -o shares.h5
on 2 "${shares[@]}" --resume --quiet -o shares.h5
same run.h5 shares.h5 /params
solve train linear.h5 --constraint 'x[0] + x[1] == 1' --constraint 'bias == 2*x[0]' \
    --optimizer sgd --lr 0.05 --batch 30 --epochs 200 --schedule cosine
near "$(values run.h5 /params/weight | sed -n 1p)" "$slope" 3e-2
expect .constraints.violation 0 1e-12

# Himmelblau's four minima, the same on any number of ranks and across a stop.
himmelblau=(minimize --objective '(x^2+y-11)^2 + (x+y^2-7)^2' --init 'x=0,y=0' --starts 20)
solve "${himmelblau[@]}"
[[ $(jq -c '[.minima[].params | [.x, .y] | map(. * 1000 | round)] | sort' out) == \
    '[[-3779,-3283],[-2805,3131],[3000,2000],[3584,-1848]]' ]]
expect '[.minima[].count] | add' 20 0
exits 75 on 3 "${himmelblau[@]}" --stop-after 7 -o three.h5
on 2 "${himmelblau[@]}" --resume --quiet -o three.h5
[[ $(field run.h5 '.minima, .evaluations, .updates') == "$(field three.h5 '.minima, .evaluations, .updates')" ]]

well=(minimize --objective '(x^2-1)^2 + 0.3*x' --init x=1)
solve "${well[@]}"
expect .params.x 0.96015 1e-4
for method in auto nelder-mead; do
    solve "${well[@]}" --starts 6 --optimizer $method
    expect .params.x -1.03558 1e-4
    expect '.minima | length' 2 0
done
# The multipliers are those of the best start, and a start may be drawn where there is no value.
solve "${well[@]}" --starts 6 --constraint 'x >= -0.9'
expect '.constraints.items[0].multiplier' '4 * 0.9 * 0.19 + 0.3' 1e-4
solve minimize --objective 'x - log(x)' --init x=3 --starts 6
expect '.minima[0].count' 6 0

# With rows the starts run in turn, and each has the whole budget.
starts=(train linear.h5 --hidden 4 --epochs 2 --batch 50 --starts 3)
solve "${starts[@]}"
expect .updates 36 0
expect .objective "$(jq '[.minima[].objective] | min' out)" 1e-6
exits 75 scree "${starts[@]}" --stop-after 17 -o network.h5
scree "${starts[@]}" --resume --quiet -o network.h5
same run.h5 network.h5 /params
