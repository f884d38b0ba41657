/* Counting days in the proleptic Gregorian calendar. */
#ifndef SCREE_CORE_CALENDAR_H
#define SCREE_CORE_CALENDAR_H

#include <stdint.h>

/* Days since 1970-01-01, for a month from 1 to 12. A year that starts in March ends with its leap
 * day, and each five of its months have 153 days. */
static inline int64_t days_from_civil(int64_t year, int month, int day) {
    enum { CYCLE_YEARS = 400, CYCLE_DAYS = 146097, MARCH_0000_TO_1970 = 719468 };
    year -= month < 3;
    int64_t cycles = year / CYCLE_YEARS - (year % CYCLE_YEARS < 0);
    year -= cycles * CYCLE_YEARS;
    return cycles * CYCLE_DAYS + 365 * year + year / 4 - year / 100 +
           (153 * ((month + 9) % 12) + 2) / 5 + day - 1 - MARCH_0000_TO_1970;
}

#endif
