#!/usr/bin/env bash
# The defaults on raw data: scales from 1 to 500,000, empty cells and a text column.
# shellcheck source=tests/check.sh
source "$SCREE_SOURCE/tests/check.sh"
need_reference_data

scree train "$SCREE_REFERENCE_DATA/tables/housing.csv" --y median_house_value --model mlp \
    --validation 0.2 --threads 1 -o run.h5
holds "$(field run.h5 .validation.r2) >= 0.75"
