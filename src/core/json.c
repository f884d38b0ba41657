#include "core/json.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static void release_json(void *value) {
    json_decref(value);
}

json_t *json_pooled(Pool *pool, json_t *value) {
    return value && pool_defer(pool, release_json, value) ? value : NULL;
}

json_t *json_finite(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_text(const char *text) {
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    char *ascii = string ? NULL : strdup(text);
    if (!ascii)
        return string;
    for (char *byte = ascii; *byte; byte++)
        if (*byte & 0x80)
            *byte = '?';
    string = json_string(ascii);
    free(ascii);
    return string;
}

json_t *json_texts(TextList texts) {
    json_t *array = json_array();
    for (size_t i = 0; i < texts.count; i++)
        json_array_append_new(array, json_text(texts.items[i]));
    return array;
}

void json_set_real(json_t *object, const char *key, double value) {
    json_object_set_new(object, key, json_finite(value));
}

void json_set_count(json_t *object, const char *key, size_t count) {
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

void json_set_text(json_t *object, const char *key, const char *text) {
    json_object_set_new(object, key, json_text(text));
}

void json_set_flag(json_t *object, const char *key, bool flag) {
    json_object_set_new(object, key, json_boolean(flag));
}

double json_get_real(const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    return json_is_number(member) ? json_number_value(member) : NAN;
}

const char *json_get_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

const char *json_print(Pool *pool, const json_t *value) {
    char *text = json_dumps(value, JSON_REAL_PRECISION(17) | JSON_ENCODE_ANY);
    return text && pool_defer(pool, free, text) ? text : "null";
}

void json_add_note(json_t *summary, const char *format, ...) {
    char note[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    if (!json_object_get(summary, "notes"))
        json_object_set_new(summary, "notes", json_array());
    json_array_append_new(json_object_get(summary, "notes"), json_text(note));
}
