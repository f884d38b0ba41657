/* What stands above a table's data: titles, comments, the names of the columns and their units. */
#ifndef SCREE_DATA_TEXT_HEADING_H
#define SCREE_DATA_TEXT_HEADING_H

#include "data/text/conversion.h"
#include "data/text/row.h"

typedef struct {
    char separator;
    size_t width;       /* cells in each row of data */
    size_t header_line; /* 0 without one */
    TextList names;     /* as written, one for each cell; "" where there is none */
    TextList notes;     /* on what was skipped or assumed */
} Heading;

/* Leaves the cursor at the first row of data. `scratch` has room for a row. */
bool heading_read(Heading *heading, Lines *lines, const Conversion *conversion, Row *scratch,
                  Pool *pool);

#endif
