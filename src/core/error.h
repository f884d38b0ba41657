/* A function that can fail returns false or NULL and leaves one message in its Error. */
#ifndef SCREE_CORE_ERROR_H
#define SCREE_CORE_ERROR_H

#include <scree/status.h>
#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef struct {
    scree_status status;
    char message[4096]; /* "FILE: place: cause; remedy", with no final stop or newline */
} Error;

/* The first failure is the cause, so a later one does not replace it. */
void error_set(Error *error, scree_status status, const char *format, ...) PRINTF_LIKE(3);
void error_append(Error *error, const char *format, ...) PRINTF_LIKE(2);
void error_clear(Error *error);

static inline bool error_is_set(const Error *error) {
    return error->status != SCREE_OK;
}

static inline bool error_false(void) {
    return false;
}

/* For `return fail(error, ...)`. Macros, so that static analysis sees the false. */
#define fail(error, ...) (error_set(error, SCREE_FAILED, __VA_ARGS__), error_false())
#define fail_usage(error, ...) (error_set(error, SCREE_USAGE, __VA_ARGS__), error_false())

#endif
