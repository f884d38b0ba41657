/* What the unit tests share. Include it last: cmocka has a `fail` of its own. */
#ifndef SCREE_TESTS_CHECK_H
#define SCREE_TESTS_CHECK_H

#include "core/error.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#undef fail
#include <cmocka.h>

/* Unlike cmocka's own assertions, static analysis sees that this does not return on failure. */
#define require(condition, ...)    \
    do {                           \
        if (!(condition)) {        \
            fail_msg(__VA_ARGS__); \
            abort();               \
        }                          \
    } while (0)

/* Within the tolerance: relative, or absolute below 1. */
#define assert_near(value, expected, tolerance)                                                   \
    do {                                                                                          \
        double got_ = (value), want_ = (expected);                                                \
        require(fabs(got_ - want_) <= (tolerance)*fmax(1, fabs(want_)), "%s is %.17g, not %.17g", \
                #value, got_, want_);                                                             \
    } while (0)

#define assert_ok(call, error) require(call, "%s", (error)->message)

#define assert_says(error, text) \
    require(strstr((error)->message, text), "no '%s' in '%s'", text, (error)->message)

#endif
