#include "store/record.h"

#include "core/sizes.h"

static Entry *append(Record *record, const char *path, int rank, const size_t *shape) {
    Entry *entry = POOL_NEW(record->pool, Entry, 1);
    if (!entry)
        return NULL;
    *entry = (Entry){.path = pool_text(record->pool, path, strlen(path)), .rank = rank, .count = 1};
    for (int axis = 0; axis < rank; axis++) {
        entry->shape[axis] = shape[axis];
        entry->count *= shape[axis];
    }
    *(record->last ? &record->last->next : &record->first) = entry;
    return record->last = entry;
}

void record_put_array(Record *record, const char *path, Element type, int rank, const size_t *shape,
                      const void *data) {
    static const double no_numbers = 0; /* an empty array must not look like text */
    Entry *entry = append(record, path, rank, shape);
    if (!entry)
        return;
    entry->type = type;
    entry->data = entry->count ? data : &no_numbers;
}

void record_put_integer(Record *record, const char *path, int64_t value) {
    record_put_array(record, path, ELEMENT_I64, 0, NULL,
                     pool_copy(record->pool, &value, 1, sizeof value));
}

void record_put_text(Record *record, const char *path, const char *text) {
    Entry *entry = append(record, path, 0, NULL);
    if (entry)
        text_list_add(record->pool, &entry->texts, text ? text : "");
}

void record_put_texts(Record *record, const char *path, TextList texts) {
    Entry *entry = append(record, path, 1, &texts.count);
    if (entry)
        entry->texts = texts;
}

void record_put_json(Record *record, const char *path, json_t *json) {
    Entry *entry = append(record, path, 0, NULL);
    if (entry)
        entry->json = json_pooled(record->pool, json ? json_incref(json) : json_null());
}

void record_put_entry(Record *record, const Entry *entry) {
    Entry *copy = append(record, entry->path, entry->rank, entry->shape);
    if (!copy)
        return;
    copy->type = entry->type;
    copy->data = entry->data;
    copy->texts = entry->texts;
    copy->json = entry->json;
}

Record record_printed(const Record *record, Pool *pool) {
    Record printed = {.pool = pool};
    for (const Entry *entry = record->first; entry; entry = entry->next)
        if (entry->json)
            record_put_text(&printed, entry->path, json_print(pool, entry->json));
        else
            record_put_entry(&printed, entry);
    return printed;
}

const Entry *record_find(const Record *record, const char *path) {
    const Entry *entry = record->first;
    while (entry && !text_is(entry->path, path))
        entry = entry->next;
    return entry;
}

const char *record_text(const Record *record, const char *path) {
    const Entry *entry = record_find(record, path);
    if (entry && entry->json)
        return json_print(record->pool, entry->json);
    return entry && entry->texts.count ? entry->texts.items[0] : NULL;
}

static double number_at(const Entry *entry, size_t index) {
    switch (entry->type) {
#define READ_ELEMENT(name, type) \
    case ELEMENT_##name:         \
        return (double)((const type *)entry->data)[index];
        FOR_EACH_ELEMENT(READ_ELEMENT)
#undef READ_ELEMENT
    }
    return 0;
}

double *record_reals(const Record *record, const char *path, size_t count) {
    const Entry *entry = record_find(record, path);
    if (!entry || !entry->data || entry->count != count)
        return NULL;
    double *reals = POOL_NEW(record->pool, double, count);
    for (size_t i = 0; reals && i < count; i++)
        reals[i] = number_at(entry, i);
    return reals;
}

/* Packed, an entry is the struct itself, its path, then its numbers or texts, each aligned. */
enum { PACKED_ALIGNMENT = 8 };

static size_t pack_bytes(char *packed, size_t at, const void *data, size_t bytes) {
    if (packed)
        memcpy(packed + at, data, bytes);
    return at + round_up(bytes, PACKED_ALIGNMENT);
}

/* With NULL, only measures. */
static size_t pack_entries(const Record *record, char *packed) {
    size_t at = 0;
    for (const Entry *entry = record->first; entry; entry = entry->next) {
        at = pack_bytes(packed, at, entry, sizeof *entry);
        at = pack_bytes(packed, at, entry->path, strlen(entry->path) + 1);
        if (entry->data)
            at = pack_bytes(packed, at, entry->data, entry->count * element_size(entry->type));
        for (size_t i = 0; i < entry->texts.count; i++)
            at = pack_bytes(packed, at, entry->texts.items[i], strlen(entry->texts.items[i]) + 1);
    }
    return at;
}

void *record_pack(const Record *record, size_t *bytes) {
    Record printed = record_printed(record, record->pool);
    *bytes = pack_entries(&printed, NULL);
    char *packed = POOL_NEW(record->pool, char, *bytes);
    if (packed)
        pack_entries(&printed, packed);
    return packed;
}

static const void *take(const char **at, size_t bytes) {
    const char *taken = *at;
    *at += round_up(bytes, PACKED_ALIGNMENT);
    return taken;
}

void record_unpack(Record *record, const void *packed, size_t bytes) {
    for (const char *at = packed; (size_t)(at - (const char *)packed) < bytes;) {
        const Entry *source = take(&at, sizeof *source);
        Entry *entry = append(record, take(&at, strlen(at) + 1), source->rank, source->shape);
        size_t texts = source->texts.count;
        const char **items = texts ? POOL_NEW(record->pool, const char *, texts) : NULL;
        if (!entry || (texts && !items))
            return;
        entry->type = source->type;
        if (source->data)
            entry->data = take(&at, entry->count * element_size(entry->type));
        for (size_t i = 0; i < texts; i++)
            items[i] = take(&at, strlen(at) + 1);
        entry->texts = (TextList){items, texts};
    }
}

/* All in one block, as there may be a name for each of many features. */
Record record_copy(const Record *record, Pool *pool) {
    Record copy = {.pool = pool};
    for (const Entry *entry = record->first; entry; entry = entry->next) {
        Entry own = *entry;
        if (entry->data)
            own.data = pool_copy(pool, entry->data, entry->count, element_size(entry->type));
        own.texts = text_list_copy(pool, entry->texts);
        own.json = json_pooled(pool, json_incref(entry->json));
        record_put_entry(&copy, &own);
    }
    return copy;
}
