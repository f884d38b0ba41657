/* Numbers, sizes and times, as users type them. */
#include "core/text.h"

#include "core/sizes.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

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
