#!/usr/bin/env bash
# The constrained problems of tests/peers, in thousands.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

python=${SCREE_TEST_PYTHON:-/usr/bin/python3}
"$python" "$SCREE_SOURCE/tests/peers/test_constraints.py" 500
"$python" "$SCREE_SOURCE/tests/peers/test_hock_schittkowski.py" --varied
