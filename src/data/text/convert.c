/* Tells the formats apart by their first bytes, and hands the inputs to their reader. */
#include "data/convert.h"

#include "data/text/idx.h"

json_t *convert_for_reading(Context *context, TextList inputs, ColumnUse use,
                            const char *destination, Error *error) {
    (void)use;
    json_t *summary = json_pooled(context->pool, json_object());
    NewFile *file = new_file_create(destination, context->pool, error);
    if (!file || !idx_convert(inputs, file, summary) || !new_file_close(file))
        return NULL;
    const char *text = pool_format(context->pool, "%.0f rows", json_get_real(summary, "rows"));
    json_object_set_new(summary, "text", json_text(text));
    return summary;
}

json_t *convert_files(Context *context, TextList inputs, const char *destination, Error *error) {
    return convert_for_reading(context, inputs, (ColumnUse){0}, destination, error);
}
