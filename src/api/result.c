/* The public functions on a run in memory. */
#include "api/result.h"

#include "api/plain_locale.h"
#include "core/sizes.h"
#include "store/run_file.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* Gives NULL, and frees it, if that or anything before has failed. */
static scree_result *index_entries(scree_result *result, Error *error) {
    for (const Entry *entry = result->record.first; entry; entry = entry->next)
        result->count++;
    result->entries = POOL_NEW(&result->pool, const Entry *, result->count);
    result->printed = POOL_NEW(&result->pool, const char *, result->count);
    size_t index = 0;
    for (const Entry *entry = result->record.first; entry && result->entries; entry = entry->next)
        result->entries[index++] = entry;
    if (pool_ok(&result->pool, error) && !error_is_set(error))
        return result;
    scree_result_free(result);
    return NULL;
}

static scree_result *create_empty(void) {
    scree_result *result = calloc(1, sizeof *result);
    if (result)
        result->record.pool = &result->pool;
    return result;
}

scree_result *result_create(const Record *record) {
    scree_result *result = create_empty();
    if (!result)
        return NULL;
    result->record = record_copy(record, &result->pool);
    return index_entries(result, &(Error){0});
}

scree_result *result_adopt(const Record *record) {
    scree_result *result = create_empty();
    if (!result)
        return NULL;
    result->pool = *record->pool;
    *record->pool = (Pool){0};
    result->record = (Record){&result->pool, record->first, record->last};
    return index_entries(result, &(Error){0});
}

scree_result *scree_result_read(const char *run_path, char *message, size_t message_size) {
    Error error = {0};
    scree_result *result = create_empty();
    if (result) {
        locale_t callers = plain_locale_enter();
        run_file_read(run_path, &result->record, &error);
        plain_locale_leave(callers);
        result = index_entries(result, &error);
    }
    if (!result)
        snprintf(message, message_size, "%s",
                 error_is_set(&error) ? error.message : "out of memory");
    return result;
}

scree_status scree_result_write(const scree_result *result, const char *run_path, bool overwrite,
                                char *message, size_t message_size) {
    Error error = {0};
    Pool pool = {0};
    if (record_find(&result->record, "@summary"))
        run_file_copy(&result->record, run_path, overwrite, &pool, &error);
    else
        error_set(&error, SCREE_USAGE, "%s: only the result of train or minimize is a run",
                  run_path);
    pool_release(&pool);
    snprintf(message, message_size, "%s", error.message);
    return error.status;
}

void scree_result_free(scree_result *result) {
    if (result)
        pool_release(&result->pool);
    free(result);
}

static scree_type public_type_of(Element element) {
#define PUBLIC_TYPE(name, type) SCREE_##name,
    static const scree_type types[] = {FOR_EACH_ELEMENT(PUBLIC_TYPE)};
#undef PUBLIC_TYPE
    return types[element];
}

/* The one change that a result sees, which threads that share it must not make at once. */
static const char *const *printed_json(const scree_result *result, size_t index) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!result->printed[index])
        result->printed[index] = json_print((Pool *)&result->pool, result->entries[index]->json);
    pthread_mutex_unlock(&lock);
    return &result->printed[index];
}

bool scree_result_at(const scree_result *result, size_t index, scree_entry *entry) {
    if (index >= result->count)
        return false;
    const Entry *found = result->entries[index];
    scree_entry all = {.size = entry->size,
                       .path = found->path,
                       .rank = (size_t)found->rank,
                       .shape = found->shape,
                       .count = found->count,
                       .type = public_type_of(found->type),
                       .numbers = found->data,
                       .texts = found->json ? printed_json(result, index) : found->texts.items};
    memcpy(entry, &all, size_min(entry->size, sizeof all));
    return true;
}

bool scree_result_find(const scree_result *result, const char *path, scree_entry *entry) {
    size_t index = 0;
    while (index < result->count && !text_is(result->entries[index]->path, path))
        index++;
    return scree_result_at(result, index, entry);
}

size_t scree_result_next(const scree_result *result, const char *prefix, size_t index,
                         scree_entry *entry) {
    size_t length = strlen(prefix);
    while (index < result->count && strncmp(result->entries[index]->path, prefix, length) != 0)
        index++;
    return scree_result_at(result, index, entry) ? index + 1 : 0;
}
