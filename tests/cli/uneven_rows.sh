#!/usr/bin/env bash
# The caller's rows give the same bits however they are spread, with gaps and a held-out share.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"

for ranks in 1 4; do
    SCREE=$SCREE_BUILD/tests/rows/uneven_rows on $ranks $ranks.h5
done
same 1.h5 4.h5 /params
same 1.h5 4.h5 /data/fingerprint
holds "$(field 4.h5 .rows_dropped) == 20 and $(field 4.h5 .rows) == 684"
holds "$(field 4.h5 .validation.loss) == $(field 1.h5 .validation.loss)"
