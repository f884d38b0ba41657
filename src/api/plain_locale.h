/* The caller's locale must not change how numbers are read or written. So a public function that
 * handles them as text puts its thread in the C locale meanwhile. */
#ifndef SCREE_API_PLAIN_LOCALE_H
#define SCREE_API_PLAIN_LOCALE_H

#include <locale.h>

/* Gives the caller's locale, for plain_locale_leave. */
static inline locale_t plain_locale_enter(void) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : plain;
}

static inline void plain_locale_leave(locale_t callers) {
    if (callers)
        freelocale(uselocale(callers));
}

#endif
