/* A text file as a moving window of whole lines, in UTF-8, each ending in a bare '\n'. */
#ifndef SCREE_DATA_TEXT_LINES_H
#define SCREE_DATA_TEXT_LINES_H

#include "comm/context.h"
#include "data/text/byte_stream.h"

#include <iconv.h>

enum { LONGEST_LINE = 1 << 24, LINES_WINDOW_BYTES = LONGEST_LINE + (1 << 21) };

/* A parser moves `at` and `line` on. Eight bytes past `end` may be read. */
typedef struct {
    const char *at, *end;
    size_t line; /* of `at`, from 1 */
} Cursor;

typedef struct {
    const char *path;
    Cursor cursor;
    bool ended; /* the window holds all that is left */

    ByteStream stream;
    char *window, *filled; /* a part of a line lies between cursor.end and `filled` */
    bool after_return;
    const char *encoding; /* NULL for UTF-8, which needs none of the rest */
    iconv_t decoder;
    char *raw;
    size_t raw_count;
} Lines;

/* The first window is a sample of some hundred lines. A byte-order mark overrules --encoding. */
Lines *lines_open(const char *path, const Context *context, Pool *pool, Error *error);
/* Drops what is before the cursor and adds more. False at the end, or with an error. */
bool lines_advance(Lines *lines, Error *error);

#endif
