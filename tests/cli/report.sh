#!/usr/bin/env bash
# Each kind of report holds what it should, and names that hold markup stay text in a browser.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

# reports PAGE TEXT... -- RUN...
reports() {
    local page=$1 texts=()
    shift
    while [[ $1 != -- ]]; do
        texts+=("$1")
        shift
    done
    scree report "${@:2}" -o "$page" >/dev/null
    for text in "${texts[@]}"; do
        grep -qF -- "$text" "$page" || die "$page lacks '$text'"
    done
    ! grep -qE '(src|href)=["'\'']|[ ML>]-?(nan|inf)\b' "$page" || die "$page has a link or a number that is none"
}

markup='<img src=x onerror=document.title=1>'
awk -v markup="$markup" 'BEGIN { print "t,y," markup ",kind"
    for (i = 0; i < 60; i++) print i / 10 "," 3 * exp(-i / 20) + sin(i) / 20 "," cos(i) "," (i % 3 ? "plain" : "</td><script>1</script>") }' >"$markup.csv"
scree train "$markup.csv" --formula 'y = a*exp(-b*t)' --init a=1,b=1 -o curve.h5
reports curve.html 'The fit' Residuals 'standard error' 'Path of the parameters' 'Where the time went' Settings -- curve.h5
scree train "$markup.csv" --y y --x "t,$markup" -o "$markup.h5"
reports linear.html 'Actual against predicted' '&#60;img src=x' -- "$markup.h5"
scree train "$markup.csv" --y kind --model mlp --optimizer adam --batch 8 --epochs 20 --validation 0.25 -o classes.h5
reports classes.html 'Confusion matrix' 'validation, without' 'Learning rate' 'Gradient norm' -- classes.h5
[[ $(grep -oP "heat[^>]*>\K[0-9]+" classes.html | jq -s add) == 15 ]]
scree minimize --objective '(x-2)^2 + (y-1)^2' --init x=0,y=0 --constraint 'x + y <= 1' --bounds y=-1: -o boxed.h5
reports boxed.html Constraints 'opacity=.22' -- boxed.h5
scree train "$markup.csv" --y y --x "t,$markup" --optimizer gd -o gd.h5
reports compared.html 'Against updates' 'Against passes' 'Against seconds' 'Cost to reach' -- "$markup.h5" gd.h5
ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 scree scale --ranks 1 --repeats 1 -o study -- train "$markup.csv" --y y >/dev/null

# What the run took for missing is missing to eval and the report too, which also keeps its dialect.
printf 'x;y\n1;1.500\n2;3.500\n-999;4.500\n3;5.500\n' >gaps.csv
scree train gaps.csv --y y --na -999 --decimal point -o gaps.h5
near "$(scree eval gaps.h5 gaps.csv --decimal point --json | jq .r2)" 1 1e-12
reports gaps.html '3 of the 3 training rows' -- gaps.h5

refuses 'overwrite' scree report curve.h5 -o curve.html
refuses 'input' scree report curve.h5 --overwrite -o "$markup.csv"
mv "$markup.csv" moved.csv
reports lost.html 'The fit is not shown' -- curve.h5
reports found.html Residuals -- curve.h5 --data moved.csv

command -v chromium >/dev/null || skip "no chromium to load the pages in"
cat curve.html linear.html classes.html boxed.html compared.html study/scaling.html >all.html
sandbox=()
((EUID != 0)) || sandbox=(--no-sandbox)
timeout 100 chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$PWD/profile" \
    "${sandbox[@]}" --dump-dom "file://$PWD/all.html" >dom 2>browser.log
[[ $(grep -c '<figure' dom) == $(grep -c '<figure' all.html) ]]
grep -q '&lt;/td&gt;&lt;script&gt;' dom
! grep -qE '<(img|script)' dom || die "a name became markup"
