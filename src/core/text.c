#include "core/text.h"

#include "core/sizes.h"

#include <ctype.h>

void text_list_borrow(Pool *pool, TextList *list, const char *item) {
    bool full = (list->count & (list->count - 1)) == 0; /* capacities are powers of two */
    if (full) {
        const char **items = POOL_NEW(pool, const char *, size_max(1, 2 * list->count));
        if (!items)
            return;
        if (list->count)
            memcpy(items, list->items, list->count * sizeof *items);
        list->items = items;
    }
    list->items[list->count++] = item;
}

void text_list_add(Pool *pool, TextList *list, const char *text) {
    text_list_borrow(pool, list, pool_text(pool, text, strlen(text)));
}

/* The quote that closes one at `at`, or else `at`. A name may hold a lone quote, as in it's, 5" or
 * height ("), so only one that can begin an operand counts. */
static const char *skip_quoted(const char *start, const char *at) {
    bool opens = strchr("`\"'", *at) && (at == start || strchr(" ,:(<=>+-*/^", at[-1])) &&
                 !strchr(")]", at[1]);
    const char *close = opens ? strchr(at + 1, *at) : NULL;
    return close ? close : at;
}

/* NULL if there is none. A bracket that is never closed is a part of a name. */
static const char *find_outside(const char *text, int separator) {
    const char *first = NULL;
    ptrdiff_t depth = 0;
    for (const char *at = text; *at; at = skip_quoted(text, at) + 1) {
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (*at == separator && depth <= 0)
            return at;
        first = *at == separator && !first ? at : first;
    }
    return depth > 0 ? first : NULL;
}

static TextList split(Pool *pool, const char *text, char separator, bool outside) {
    TextList list = {0};
    while (text) {
        const char *next = outside ? find_outside(text, separator) : strchr(text, separator);
        const char *end = next ? next : strchr(text, '\0');
        while (text < end && isspace((unsigned char)*text))
            text++;
        while (end > text && isspace((unsigned char)end[-1]))
            end--;
        text_list_borrow(pool, &list, pool_text(pool, text, (size_t)(end - text)));
        text = next ? next + 1 : NULL;
    }
    return list;
}

TextList text_split(Pool *pool, const char *text, char separator) {
    return split(pool, text, separator, false);
}

TextList text_split_outside(Pool *pool, const char *text, char separator) {
    return split(pool, text, separator, true);
}

const char *text_unquote(Pool *pool, const char *text) {
    size_t length = strlen(text);
    bool quoted =
        length > 2 && strchr("`\"", *text) && strchr(text + 1, *text) == text + length - 1;
    return quoted ? pool_format(pool, "%.*s", (int)length - 2, text + 1) : text;
}

TextList text_split_names(Pool *pool, const char *text) {
    TextList names = text_split_outside(pool, text, ',');
    for (size_t i = 0; i < names.count; i++)
        names.items[i] = text_unquote(pool, names.items[i]);
    return names;
}

TextList text_list_copy(Pool *pool, TextList texts) {
    size_t bytes = texts.count * sizeof *texts.items;
    for (size_t i = 0; i < texts.count; i++)
        bytes += strlen(texts.items[i]) + 1;
    const char **items = texts.count ? pool_alloc(pool, bytes, 1) : NULL;
    if (!items)
        return (TextList){0};
    char *at = (char *)(items + texts.count);
    for (size_t i = 0; i < texts.count; i++) {
        items[i] = at;
        at = stpcpy(at, texts.items[i]) + 1;
    }
    return (TextList){items, texts.count};
}

const char *text_join(Pool *pool, TextList list, const char *separator, size_t most) {
    size_t count = size_min(list.count, most), length = 0;
    const char *rest = list.count > most
                           ? pool_format(pool, "%s... (%zu more)", separator, list.count - most)
                           : "";
    for (size_t i = 0; i < count; i++)
        length += strlen(separator) + strlen(list.items[i]);
    char *joined = pool_alloc(pool, length + strlen(rest) + 1, 1), *end = joined;
    if (!joined)
        return "";
    for (size_t i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), list.items[i]);
    stpcpy(end, rest);
    return joined;
}

size_t text_find(TextList list, const char *text) {
    size_t index = 0;
    while (index < list.count && strcmp(list.items[index], text) != 0)
        index++;
    return index;
}

const char *text_count(Pool *pool, int64_t count, const char *noun) {
    return pool_format(pool, "%lld %s%s", (long long)count, noun, count == 1 ? "" : "s");
}
