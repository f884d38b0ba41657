#!/usr/bin/env bash
# The library reads and writes numbers alike in a program whose locale has a decimal comma.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

program=$SCREE_BUILD/tests/test_api_job
[[ -x $program ]] || skip "built without the unit tests"
localedef -i de_DE -f ISO-8859-1 ./comma || skip "no locale sources"
in_locale=(env LOCPATH="$PWD" LC_ALL=comma)
[[ $("${in_locale[@]}" locale decimal_point) == , ]]
# The C library leaks its copy of LOCPATH.
ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 "${in_locale[@]}" "$program"
