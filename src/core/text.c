#include "core/text.h"

#include "core/sizes.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static void append(Pool *pool, TextList *list, const char *item) {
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
    append(pool, list, pool_format(pool, "%s", text));
}

TextList text_split(Pool *pool, const char *text, char separator) {
    TextList list = {0};
    while (text) {
        const char *next = strchr(text, separator), *end = next ? next : strchr(text, '\0');
        while (text < end && isspace((unsigned char)*text))
            text++;
        while (end > text && isspace((unsigned char)end[-1]))
            end--;
        append(pool, &list, pool_format(pool, "%.*s", (int)(end - text), text));
        text = next ? next + 1 : NULL;
    }
    return list;
}

const char *text_join(Pool *pool, TextList list, const char *separator, size_t most) {
    char *joined = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&joined, &length);
    if (!stream)
        return "";
    for (size_t i = 0; i < size_min(list.count, most); i++)
        fprintf(stream, "%s%s", i ? separator : "", list.items[i]);
    if (list.count > most)
        fprintf(stream, "%s... (%zu more)", separator, list.count - most);
    fclose(stream);
    return joined && pool_defer(pool, free, joined) ? joined : "";
}

size_t text_find(TextList list, const char *text) {
    size_t index = 0;
    while (index < list.count && strcmp(list.items[index], text) != 0)
        index++;
    return index;
}

enum { LONGEST_COMPARED = 64 };

/* Edits (insert, delete, replace, swap neighbours) between two words, ignoring case. */
static size_t edit_distance(const char *a, const char *b) {
    size_t rows = strnlen(a, LONGEST_COMPARED), columns = strnlen(b, LONGEST_COMPARED);
    size_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i && j) {
                size_t replace = cost[i - 1][j - 1] + (strncasecmp(a + i - 1, b + j - 1, 1) != 0);
                best = size_min(replace, 1 + size_min(cost[i - 1][j], cost[i][j - 1]));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = size_min(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    return cost[rows][columns];
}

const char *text_nearest(TextList list, const char *text) {
    const char *nearest = NULL;
    size_t length = strlen(text), least = 2 + length / 3;
    for (size_t i = 0; i < list.count; i++) {
        size_t distance = edit_distance(text, list.items[i]);
        size_t shorter = size_min(length, strlen(list.items[i]));
        if (shorter >= 3 && strncasecmp(text, list.items[i], shorter) == 0)
            distance = size_min(distance, 2);
        if (distance < least) {
            least = distance;
            nearest = list.items[i];
        }
    }
    return nearest;
}

/* Gives what follows a leading finite number, or NULL. */
static const char *read_number(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && isfinite(*value) ? end : NULL;
}

bool text_to_real(const char *text, double *value) {
    const char *rest = read_number(text, value);
    return rest && !*rest;
}

bool text_to_integer(const char *text, int64_t *value) {
    double real;
    if (!text_to_real(text, &real) || real != floor(real) || fabs(real) >= 0x1p63)
        return false;
    char *end;
    long long exact = strtoll(text, &end, 10); /* a double would round a long seed */
    *value = *end ? (int64_t)real : exact;
    return true;
}

bool text_to_bytes(const char *text, int64_t *bytes) {
    static const char units[] = "KMGT";
    double value;
    const char *rest = read_number(text, &value);
    if (!rest)
        return false;
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (unit) {
        value = ldexp(value, 10 * (int)(unit - units + 1));
        rest += rest[1] == 'i' ? 2 : 1;
    }
    if ((*rest && strcasecmp(rest, "B") != 0) || value < 0 || value >= 0x1p62)
        return false;
    *bytes = (int64_t)value;
    return true;
}

static bool clock_to_seconds(const char *text, double *seconds) {
    double days = 0, field;
    const char *rest = read_number(text, &field);
    bool has_days = rest && *rest == '-';
    if (has_days) {
        days = field;
        rest = read_number(rest + 1, &field);
    }
    int fields = 1;
    for (*seconds = field; rest && *rest == ':' && field >= 0; fields++) {
        rest = read_number(rest + 1, &field);
        *seconds = 60 * *seconds + field;
    }
    *seconds += 86400 * days;
    return rest && !*rest && field >= 0 && days >= 0 && (fields == 3 || (fields == 2 && !has_days));
}

bool text_to_seconds(const char *text, double *seconds) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1},     {"ms", 1e-3}, {"s", 1},    {"m", 60},
                 {"min", 60}, {"h", 3600},  {"d", 86400}};
    if (strchr(text, ':'))
        return clock_to_seconds(text, seconds) && isfinite(*seconds);
    const char *rest = read_number(text, seconds);
    for (size_t i = 0; rest && i < COUNT_OF(units); i++)
        if (strcasecmp(rest, units[i].name) == 0) {
            *seconds *= units[i].seconds;
            return *seconds >= 0 && isfinite(*seconds);
        }
    return false;
}
