/* Tables of text: CSV, TSV and columns between spaces. */
#ifndef SCREE_DATA_TEXT_TABLE_H
#define SCREE_DATA_TEXT_TABLE_H

#include "data/text/conversion.h"

/* The inputs must have the same columns, in any order. */
bool table_convert(Conversion *conversion);

#endif
