#!/usr/bin/env bash
# The examples of the C API, and plugins.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"
examples=$SCREE_BUILD/tests/examples
varied=$SCREE_BUILD/tests/plugins/varied_plugin.so

[[ $(SCREE=$examples/train_rows on 2 rows.h5) == 'y = 2.000000 x0 -3.000000 x1 +1.000000' ]]
[[ $("$examples/predict_threads" rows.h5 | xargs printf '%.3f ' | sed 's/-0.000/0.000/') == '1.000 0.000 -1.000 -2.000 ' ]]
[[ $("$examples/minimize_callback") == '16.000000 at 0.600000, 0.800000' ]]
[[ $(SCREE=$examples/minimize_callback on 2) == '16.000000 at 0.600000, 0.800000' ]]
SCREE=$examples/watch_and_stop exits 0 on 2 watched.h5
[[ $(cut -d ' ' -f 2 out | xargs) == '75 0' ]]
near "$(field watched.h5 .params.x)" 1 1e-8

cp "$examples"/{decay_model,rosenbrock_function}.so .
on 2 minimize --plugin rosenbrock_function.so --init a=-1.2,b=1,c=1 --quiet -o function.h5
near "$(field function.h5 .params.c)" 1 1e-8
PLUGIN_KIND=collective on 3 minimize --plugin "$varied" --starts 2 --quiet -o collective.h5
near "$(field collective.h5 .params.p0)" 1 1e-6
near "$(field collective.h5 .objective)" 2 1e-9

# A plugin model agrees with the same model as a formula.
scree synth curve --rows 600 --features 1 --quiet -o curve.h5
formula=(train curve.h5 --formula 'y = a*exp(-b*x) + c' --init 'a=1,b=1,c=1' --quiet)
scree "${formula[@]}" -o formula.h5
for method in newton-cg lbfgs fd gauss-newton auto; do
    scree train curve.h5 --plugin decay_model.so --init c=1 --optimizer $method --quiet --overwrite -o model.h5
    same formula.h5 model.h5 /params 1e-6
done
near "$(field model.h5 .std_errors.b)" "$(field formula.h5 .std_errors.b)" 1e-6
near "$(scree eval model.h5 curve.h5 --plugin decay_model.so --json | jq .loss)" "$(field formula.h5 .objective)" 1e-9
near "$("$examples/predict_threads" model.h5 decay_model.so | sed -n 1p)" "$(field model.h5 '.params.a + .params.c')" 1e-6
refuses 'again with --plugin' scree predict model.h5 curve.h5 -o predictions.h5

# Without a Jacobian, differences stay within the bounds, and serve classes too.
scree "${formula[@]}" --bounds c=1: -o bounded_formula.h5
PLUGIN_KIND=decay on 2 train curve.h5 --plugin "$varied" --init a=1,b=1,c=1 --bounds c=1: --quiet -o bounded.h5
same bounded_formula.h5 bounded.h5 /params 1e-6
scree synth softmax --rows 300 --features 2 --quiet -o classes.h5
scree train classes.h5 --no-bias --l2 0.01 --quiet -o softmax.h5
PLUGIN_KIND=classes scree train classes.h5 --plugin "$varied" --loss cross-entropy --l2 0.01 --quiet -o logits.h5
near "$(field logits.h5 .objective)" "$(field softmax.h5 .objective)" 1e-9

refuses 'cannot load' scree minimize --plugin absent.so -o run.h5
refuses 'not a plugin' scree minimize --plugin "$SCREE_BUILD/libscree.so" -o run.h5
refuses 'could not set itself up' on 2 minimize --plugin "$varied" -o run.h5
PLUGIN_KIND=future refuses 'rebuild it' scree minimize --plugin "$varied" -o run.h5
PLUGIN_KIND=misnamed refuses 'must be distinct' scree minimize --plugin "$varied" -o run.h5
refuses 'supplies no function' scree minimize --plugin decay_model.so -o run.h5
refuses 'supplies no model' scree train curve.h5 --plugin rosenbrock_function.so -o run.h5
refuses 'takes 1 features' scree train classes.h5 --plugin decay_model.so -o run.h5
exits 2 scree train curve.h5 --plugin decay_model.so --init k=1 -o run.h5
says 'parameters are a, b, c'
