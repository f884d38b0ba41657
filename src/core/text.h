/* Small jobs on the text that users type. */
#ifndef SCREE_CORE_TEXT_H
#define SCREE_CORE_TEXT_H

#include "core/pool.h"

#include <stdint.h>
#include <string.h>

typedef struct {
    const char **items;
    size_t count;
} TextList;

/* False when `text` is NULL, as an option that was not given is. */
static inline bool text_is(const char *text, const char *other) {
    return text && strcmp(text, other) == 0;
}

/* The pieces between separators, without surrounding spaces. NULL gives no pieces. */
TextList text_split(Pool *pool, const char *text, char separator);
/* Likewise, but a separator within brackets or quotes is text, as in max(a,b) or "p, q". */
TextList text_split_outside(Pool *pool, const char *text, char separator);
/* The text within the double or back quotes that enclose all of it, or else the text itself. */
const char *text_unquote(Pool *pool, const char *text);
/* A list of columns or expressions, as in --x: split at the commas outside, and unquoted. */
TextList text_split_names(Pool *pool, const char *text);
/* Appends a copy. */
void text_list_add(Pool *pool, TextList *list, const char *text);
/* Appends the item itself, which must last as long as the list. */
void text_list_borrow(Pool *pool, TextList *list, const char *item);
/* A copy that borrows nothing. */
TextList text_list_copy(Pool *pool, TextList texts);
#define text_list_format(pool, list, ...) \
    text_list_borrow(pool, list, pool_format(pool, __VA_ARGS__))
/* "a, b, c", or "a, b, ... (12 more)" past `most` items. */
const char *text_join(Pool *pool, TextList list, const char *separator, size_t most);
/* The index of `text`, or list.count. */
size_t text_find(TextList list, const char *text);
/* "1 rank", "2 ranks". */
const char *text_count(Pool *pool, int64_t count, const char *noun);

/* Edits (insert, delete, replace, swap neighbours) between two words, ignoring case. */
size_t text_distance(const char *a, const char *b);
/* The item that `text` is most likely a mistyping of, or NULL when none is close. */
const char *text_nearest(TextList list, const char *text);
/* The usage error for an option's value that is none of its choices. Gives false. */
bool text_refuse_choice(const char *option, const char *value, TextList choices, Pool *pool,
                        Error *error);

/* Each reads the whole text or fails. */
bool text_to_real(const char *text, double *value);
bool text_to_integer(const char *text, int64_t *value);  /* 1e6 too */
bool text_to_bytes(const char *text, int64_t *bytes);    /* 200M, 1.5G */
bool text_to_seconds(const char *text, double *seconds); /* 90, 90s, 10m, 2h, [D-]HH:MM:SS, MM:SS */

#endif
