#!/usr/bin/env bash
# All of NIST's problems alone and on 3 ranks, and the nonlinear ones from moved starts:
#     tests/launch.sh build "$PWD/tests/slow/nist.sh"
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"
# shellcheck source=tests/nist.sh
source "$SCREE_SOURCE/tests/nist.sh"
need_reference_data

show() {
    jq -r --arg title "$1" '"\($title): \(map(select(.digits >= 6)) | length) of \(length) to 6 digits;"
        + " least \(map(.digits) | min), mean \(map(.digits) | add / length);"
        + " errors \(map(select(.name != "Lanczos1").error_digits) | min)"' fits.json
}

for ranks in 1 3; do
    nist_cases nls | nist_fit nls on "$ranks" >fits.json
    show "nonlinear on $ranks"
    nist_certified fits.json 6
    nist_cases lls | nist_fit lls on "$ranks" >fits.json
    show "linear on $ranks"
    nist_certified fits.json 7
done

for seed in {1..10}; do
    nist_cases nls "$seed" | nist_fit nls scree >fits.json
    show "moved starts, seed $seed"
    nist_holds fits.json 'map(select(.digits >= 6)) | length >= 51'
done
