/* Conveniences on Jansson. */
#ifndef SCREE_CORE_JSON_H
#define SCREE_CORE_JSON_H

#include "core/text.h"

#include <jansson.h>

/* Hands the reference to the pool, and returns it. */
json_t *json_pooled(Pool *pool, json_t *value);
/* A number, or null when it is not finite. */
json_t *json_finite(double value);
/* A string, or null for NULL. A file name that is not UTF-8 gets ? for its other bytes. */
json_t *json_text(const char *text);
json_t *json_texts(TextList texts);
/* Each sets one member. A number that is not finite, or a text that is NULL, is null. */
void json_set_real(json_t *object, const char *key, double value);
void json_set_count(json_t *object, const char *key, size_t count);
void json_set_text(json_t *object, const char *key, const char *text);
void json_set_flag(json_t *object, const char *key, bool flag);
/* The member as a number; NaN when it is absent or null. */
double json_get_real(const json_t *object, const char *key);
/* The member as text, or NULL. */
const char *json_get_text(const json_t *object, const char *key);
/* One line with 17 digits, owned by the pool. */
const char *json_print(Pool *pool, const json_t *value);
/* Adds a sentence to the summary's "notes". */
void json_add_note(json_t *summary, const char *format, ...) PRINTF_LIKE(2);

#endif
