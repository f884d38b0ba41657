/* `scree info` on a data file. */
#include "data/dataset.h"

#include "core/sizes.h"
#include "data/source/text_input.h"
#include "data/summary.h"

enum { MOST_LINES = 200, WIDEST_NAME = 40 };

static const char *type_name(const Column *column) {
    static const char *const names[] = {
        [ELEMENT_F64] = "float64", [ELEMENT_F32] = "float32", [ELEMENT_I64] = "int64",
        [ELEMENT_I32] = "int32",   [ELEMENT_I16] = "int16",   [ELEMENT_I8] = "int8",
        [ELEMENT_U64] = "uint64",  [ELEMENT_U32] = "uint32",  [ELEMENT_U16] = "uint16",
        [ELEMENT_U8] = "uint8"};
    return column_is_text(column) ? "text" : names[column_element(column)];
}

static const char *column_line(const Catalog *catalog, const Column *column, int name_width) {
    Pool *pool = catalog->pool;
    const char *line = pool_format(pool, "  %-*s  ", name_width, catalog_name_of(catalog, column));
    if (column->problem)
        return pool_format(pool, "%s%s", line, column->problem);
    line = pool_format(pool, "%s%-7s  %zu row%s", line, type_name(column), column->rows,
                       plural(column->rows));
    if (column->width != 1)
        line = pool_format(pool, "%s by %zu columns", line, column->width);
    if (column->storage == STORED_SPARSE)
        line = pool_format(pool, "%s, sparse with %zu values", line, column->sparse_values);
    return line;
}

static json_t *column_json(const Catalog *catalog, const Column *column) {
    json_t *json = json_pack("{so so}", "name", json_text(catalog_name_of(catalog, column)), "path",
                             json_text(column->address));
    json_t *facts = column->problem
                        ? json_pack("{so}", "problem", json_text(column->problem))
                        : json_pack("{ss sI sI sb}", "type", type_name(column), "rows",
                                    (json_int_t)column->rows, "columns", (json_int_t)column->width,
                                    "sparse", column->storage == STORED_SPARSE);
    json_object_update(json, facts);
    json_decref(facts);
    return json;
}

static json_t *describe(Catalog *catalog) {
    Pool *pool = catalog->pool;
    const char *command = suggest_command(catalog);
    const Column *features = default_column(catalog, ROLE_X);
    json_t *columns = json_array();
    size_t name_width = 0, rows = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        const Column *column = catalog->columns[i];
        name_width = size_max(name_width, strlen(catalog_name_of(catalog, column)));
        rows = size_max(rows, column->problem ? 0 : column->rows);
        json_array_append_new(columns, column_json(catalog, column));
    }
    TextList lines = {0};
    for (size_t i = 0; i < catalog->count; i++)
        text_list_add(
            pool, &lines,
            column_line(catalog, catalog->columns[i], (int)size_min(name_width, WIDEST_NAME)));
    const char *text =
        pool_format(pool, "%s holds%s%s%s%s", catalog->file_name,
                    lines.count ? ":\n" : " no datasets", text_join(pool, lines, "\n", MOST_LINES),
                    command ? "\nTo train on it:\n  " : "", text_or(command, ""));
    json_t *json = json_pack("{so ss so sI so so}", "text", json_text(text), "kind", "data", "file",
                             json_text(catalog->file_name), "rows",
                             (json_int_t)(features ? features->rows : rows), "columns", columns,
                             "command", json_text(command));
    if (features)
        json_object_set_new(json, "features", json_integer((json_int_t)features->width));
    return json;
}

json_t *dataset_describe(Context *context, const char *path, Error *error) {
    Pool pool = {0};
    Context alone = *context;
    h5_silence(&pool);
    alone.comm = comm_create(NULL, &pool, error);
    const char *copy =
        alone.comm ? convert_if_text(&alone, &(DataRequest){.paths = {&path, 1}}, &pool, error)
                   : NULL;
    hid_t file = error_is_set(error) ? H5I_INVALID_HID : h5_open(text_or(copy, path), &pool, error);
    Catalog *catalog = file < 0 ? NULL : catalog_create(file, path, &pool, error);
    json_t *json = catalog ? json_pooled(context->pool, describe(catalog)) : NULL;
    pool_ok(&pool, error);
    pool_release(&pool);
    return pool_ok(context->pool, error) && !error_is_set(error) ? json : NULL;
}
