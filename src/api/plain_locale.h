/* The caller's locale must not change how numbers are read or written. So a public function that
 * handles them as text puts its thread in the C locale meanwhile. */
#ifndef SCREE_API_PLAIN_LOCALE_H
#define SCREE_API_PLAIN_LOCALE_H

#include <locale.h>

/* Gives the caller's locale, for plain_locale_leave. The C library's object for "C" is static, so
 * there is nothing to free. */
static inline locale_t plain_locale_enter(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static inline void plain_locale_leave(locale_t callers) {
    uselocale(callers);
}

#endif
