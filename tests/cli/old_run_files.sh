#!/usr/bin/env bash
# The run files kept from each format version still open, predict as they did, and resume.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

# same_table A.csv B.csv: the same words, and numbers to within another processor's rounding.
same_table() {
    paste <(tr , '\n' <"$1") <(tr , '\n' <"$2") |
        awk -F '\t' '$1 != $2 && !($1 + 0 == $1 && ($1 - $2) ^ 2 < 1e-10) { exit 1 }' ||
        die "$1 and $2 differ"
}

for version in "$SCREE_SOURCE"/tests/fixtures/format-*; do
    cp "$version"/* .
    while read -r name command; do
        read -ra arguments <<<"$command"
        [[ $(field "$name.h5" '[.status, .updates] | join(" ")') == "interrupted 3" ]]
        if [[ ${arguments[0]} == train ]]; then
            exits 0 scree predict "$name.h5" data.csv -o now.csv --overwrite
            same_table "$name.csv" now.csv
        fi
        exits 0 scree "${arguments[@]}" -o "$name.h5" --resume
        says 'resuming after update 3'
    done <runs.txt
done
