/* Sentences for the user. The library never prints: they go to the caller's function, if any. */
#ifndef SCREE_CORE_LOG_H
#define SCREE_CORE_LOG_H

#include "core/error.h"

typedef struct {
    void (*write)(void *user, const char *line); /* NULL on ranks other than 0 */
    void *user;
} Log;

void log_line(const Log *log, const char *format, ...) PRINTF_LIKE(2);

#endif
