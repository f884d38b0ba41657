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
/* Appends a copy. */
void text_list_add(Pool *pool, TextList *list, const char *text);
/* "a, b, c", or "a, b, ... (12 more)" past `most` items. */
const char *text_join(Pool *pool, TextList list, const char *separator, size_t most);
/* The index of `text`, or list.count. */
size_t text_find(TextList list, const char *text);
/* The item that `text` is most likely a mistyping of, or NULL when none is close. */
const char *text_nearest(TextList list, const char *text);

/* Each reads the whole text or fails. */
bool text_to_real(const char *text, double *value);
bool text_to_integer(const char *text, int64_t *value);  /* 1e6 too */
bool text_to_bytes(const char *text, int64_t *bytes);    /* 200M, 1.5G */
bool text_to_seconds(const char *text, double *seconds); /* 90, 90s, 10m, 2h, [D-]HH:MM:SS, MM:SS */

#endif
