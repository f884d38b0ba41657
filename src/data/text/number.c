/* Clinger, "How to read floating point numbers accurately" (1990): where the digits and the power
 * of ten are both exact in some format, one operation gives the correctly rounded value in it. */
#include "data/text/number.h"

#include <endian.h>
#include <float.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXACT_DIGITS = 19, /* in 64 bits */
    DOUBLE_POWERS = 22,
    EXTENDED_POWERS = 27,
    DECISIVE_DIGITS = 780, /* a midpoint between two doubles has fewer */
    HUGE_EXPONENT = 100000000
};

#define POWERS_TO_22(suffix)                                                                   \
    1e0##suffix, 1e1##suffix, 1e2##suffix, 1e3##suffix, 1e4##suffix, 1e5##suffix, 1e6##suffix, \
        1e7##suffix, 1e8##suffix, 1e9##suffix, 1e10##suffix, 1e11##suffix, 1e12##suffix,       \
        1e13##suffix, 1e14##suffix, 1e15##suffix, 1e16##suffix, 1e17##suffix, 1e18##suffix,    \
        1e19##suffix, 1e20##suffix, 1e21##suffix, 1e22##suffix
static const double powers[] = {POWERS_TO_22()};
static const long double extended_powers[] = {POWERS_TO_22(L), 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Takes up to eight digits at a time, with no branch on each. The sum may wrap. */
static inline const char *add_digits(const char *text, uint64_t *sum) {
    static const uint32_t scales[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    for (int count = 8; count == 8; text += count) {
        uint64_t bytes;
        memcpy(&bytes, text, sizeof bytes);
        bytes = le64toh(bytes) ^ 0x3030303030303030U;
        uint64_t others = ((bytes + 0x7676767676767676U) | bytes) & 0x8080808080808080U;
        count = others ? __builtin_ctzll(others) / 8 : 8;
        if (count == 0)
            break;
        bytes <<= 64 - 8 * count;
        bytes = (bytes * 10 + (bytes >> 8)) & 0x00ff00ff00ff00ffU;
        bytes = (bytes * 100 + (bytes >> 16)) & 0x0000ffff0000ffffU;
        *sum = *sum * scales[count] + (uint32_t)(bytes * 10000 + (bytes >> 32));
    }
    return text;
}

static inline const char *add_exponent(const char *text, long *exponent) {
    char letter = (char)(*text | ' ');
    if (letter != 'e' && letter != 'd')
        return text;
    bool has_sign = text[1] == '-' || text[1] == '+';
    const char *digit = text + 1 + has_sign;
    if (!is_digit(*digit) || (letter == 'd' && !has_sign))
        return text;
    long size = 0;
    for (; is_digit(*digit); digit++)
        size = size < HUGE_EXPONENT ? 10 * size + (*digit - '0') : size;
    *exponent += text[1] == '-' ? -size : size;
    return digit;
}

static inline bool scale_exactly(uint64_t digits, long exponent, double *value) {
    long power = labs(exponent);
    if (digits >> DBL_MANT_DIG == 0 && power <= DOUBLE_POWERS && FLT_EVAL_METHOD == 0) {
        double whole = (double)(int64_t)digits;
        *value = exponent < 0 ? whole / powers[power] : whole * powers[power];
        return true;
    }
    if (power > EXTENDED_POWERS || (LDBL_MANT_DIG != 64 && LDBL_MANT_DIG != 113))
        return false;
    long double wide =
        exponent < 0 ? digits / extended_powers[power] : digits * extended_powers[power];
    *value = (double)wide;
    /* Rounding twice goes wrong only from a midpoint, where the mirror image is a double too. */
    long double mirrored = wide + (wide - *value);
    return mirrored != (double)mirrored || wide == *value;
}

/* The C library's answer, from the digits alone, since its decimal mark follows the locale. */
static double scale_slowly(const char *digit, const char *end, long exponent) {
    char text[DECISIVE_DIGITS + 32];
    size_t length = 0;
    for (; digit < end; digit++) {
        if (!is_digit(*digit) || (length == 0 && *digit == '0'))
            continue;
        if (length < DECISIVE_DIGITS) {
            text[length++] = *digit;
            continue;
        }
        exponent++;
        if (*digit != '0')
            text[length - 1] = '1';
    }
    snprintf(text + length, sizeof text - length, "%se%ld", length ? "" : "0", exponent);
    return strtod(text, NULL);
}

const char *number_scan(const char *text, char mark, double *value) {
    bool negative = *text == '-';
    const char *first = text + (negative | (*text == '+'));
    /* One digit before the mark is so common that this branch beats waiting for their count. */
    bool one_digit = first[1] == mark && is_digit(first[0]);
    uint64_t digits = one_digit ? (uint64_t)(first[0] - '0') : 0;
    const char *end = one_digit ? first + 1 : add_digits(first, &digits);
    long count = end - first, exponent = 0;
    if (*end != mark && *end < 'A' && count > 0 && count <= DBL_DIG) { /* a short whole number */
        *value = (double)(int64_t)digits * (1 - 2 * negative);
        return end;
    }
    if (*end == mark && mark) {
        const char *fraction = end + 1;
        end = add_digits(fraction, &digits);
        exponent = fraction - end;
        count -= exponent;
    }
    if (count == 0)
        return NULL;
    for (const char *zero = first; count > EXACT_DIGITS && (*zero == '0' || *zero == mark); zero++)
        count -= *zero == '0';
    const char *rest = add_exponent(end, &exponent);
    double size;
    if (count > EXACT_DIGITS || !scale_exactly(digits, exponent, &size))
        size = scale_slowly(first, end, exponent);
    *value = size * (1 - 2 * negative);
    return rest;
}
