#!/usr/bin/env bash
# The tests' own checks can fail.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

rejects() {
    ! ("$@") >/dev/null 2>&1 || die "'$*' passed"
}

holds '1 < 2 and 2 <= 2 and 3 > 2 and 3 >= 3'
for condition in 'null < 1' 'nan < 1' '1 >= nan' '(-1 | log) <= 1' '"a" > 1' 'null == null' '2 < 1' ''; do
    rejects holds "$condition"
done
near 1.05 1 0.1
rejects near 1.2 1 0.1
rejects near nan 1 0.1
rejects jq -en '{} | .absent < 1'

scree minimize --objective 'x^2' --init x=1 -o run.h5 --quiet
[[ $(field run.h5 '.status == "running"') == false ]]
[[ $(field run.h5 .absent) != "$(field run.h5 .absent)" ]]
[[ $(field absent.h5 .status) != "$(field absent.h5 .status)" ]]

launch=("$SCREE_SOURCE/tests/launch.sh" "$SCREE_BUILD")
exits 0 "${launch[@]}" echo OK
exits 77 "${launch[@]}" echo 'OK (skipped=1)'
exits 77 "${launch[@]}" echo '[  SKIPPED ] 1 test(s)'
exits 1 "${launch[@]}" sh -c 'echo "[  SKIPPED ] 1 test(s)"; exit 1'
