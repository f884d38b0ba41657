/* Older run files in today's terms. Where a default has changed, the planned settings spell out the
 * old one. The settings as given stay as they were typed, so the same command still resumes. */
#include "store/migration.h"

#include "core/json.h"

static void keep_default(json_t *settings, const char *option, const char *value) {
    if (!json_object_get(settings, option))
        json_set_text(settings, option, value);
}

void migrate_from_format_1(Record *record) {
    const Entry *entry = record_find(record, "@settings");
    if (!entry || !entry->texts.count)
        return;
    json_t *settings = json_pooled(record->pool, json_loads(entry->texts.items[0], 0, NULL));
    if (!json_is_object(settings))
        return;
    const char *loss = json_get_text(settings, "loss");
    if (text_is(loss, "huber") || text_is(loss, "cauchy"))
        keep_default(settings, "loss-scale", "1");
    entry->texts.items[0] = json_print(record->pool, settings);
}
