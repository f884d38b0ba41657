#include "core/log.h"

#include <stdarg.h>
#include <stdio.h>

void log_line(const Log *log, const char *format, ...) {
    if (!log || !log->write)
        return;
    char line[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    log->write(log->user, line);
}
