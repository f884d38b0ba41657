#include "data/source/adaptation.h"

#include "data/encoding.h"
#include "data/hdf5/anndata.h"
#include "data/hdf5/packing.h"

enum { MOST_NAMED = 5 };

/* Plain numbers may count from any origin, as a spreadsheet's dates do. */
static bool convert_time(const Field *field, Column *column, const Catalog *catalog, Error *error) {
    Pool *pool = catalog->pool;
    TimeChange change = {1, 0, 1};
    const char *problem = NULL;
    if (column->time.units && field->time.units)
        problem = time_change(column->time, field->time, &change);
    else if (!field->as_text && (is_instant(column->time) || is_instant(field->time)))
        problem = "only one of them is a date";
    if (problem)
        return fail(error,
                    "%s: %s: is in %s, where %s had %s, and %s; write them alike, as dates or with "
                    "the same attributes units and calendar",
                    catalog->file_name, field->name, time_unit_text(column->time, pool),
                    field->of_run ? "the run" : "the first file", time_unit_text(field->time, pool),
                    problem);
    if (change.multiplier != 1 || change.shift != 0 || change.divisor != 1) {
        packing_use(&column->packing);
        column->packing.change = change;
    }
    return true;
}

static bool are_equal(TextList one, TextList other) {
    for (size_t i = 0; one.count == other.count && i < one.count; i++)
        if (!text_is(one.items[i], other.items[i]))
            return false;
    return one.count == other.count;
}

/* Sets column->order, or adds to `faults` the names that do not occur exactly once. */
static void find_places(TextList wanted, TextList stored, Column *column, TextList *faults,
                        Pool *pool, Pool *scratch) {
    bool sparse = column->storage == STORED_SPARSE;
    json_t *places = json_pooled(scratch, json_object());
    int32_t *order = POOL_NEW(pool, int32_t, sparse ? stored.count : wanted.count);
    for (size_t i = 0; order && i < stored.count; i++) {
        bool repeated = json_object_get(places, stored.items[i]);
        json_object_set_new_nocheck(places, stored.items[i],
                                    repeated ? json_null() : json_integer((json_int_t)i));
        if (sparse)
            order[i] = -1;
    }
    for (size_t i = 0; order && i < wanted.count; i++) {
        const json_t *place = json_object_get(places, wanted.items[i]);
        size_t at = (size_t)json_integer_value(place);
        if (json_is_integer(place))
            order[sparse ? at : i] = (int32_t)(sparse ? i : at);
        else
            text_list_borrow(scratch, faults, wanted.items[i]);
        json_object_del(places, wanted.items[i]);
    }
    column->order = order;
    column->offset -= column->first_name * column->size;
    column->width = sparse ? stored.count : wanted.count;
}

static TextList own_names(TextList all, const Column *column) {
    return all.count ? (TextList){all.items + column->first_name, column->width} : all;
}

static bool order_by_name(const Field *field, Column *column, const Catalog *catalog,
                          Error *error) {
    Pool scratch = {0};
    TextList stored = anndata_names(catalog, column, &scratch), faults = {0};
    if (stored.count && !are_equal(field->names, own_names(stored, column)))
        find_places(field->names, stored, column, &faults, catalog->pool, &scratch);
    if (faults.count)
        error_set(error, SCREE_FAILED,
                  "%s: %s: lacks or repeats %zu of the %zu var_names of %s (%s); give all files "
                  "those variables, with unique names",
                  catalog->file_name, field->name, faults.count, field->names.count,
                  field->of_run ? "the run" : "the first file",
                  text_join(&scratch, faults, ", ", MOST_NAMED));
    pool_ok(&scratch, error);
    pool_release(&scratch);
    return !error_is_set(error);
}

const Column *adapt_column(const Selection *selection, const Field *field, const Column *column,
                           const Catalog *catalog, Error *error) {
    /* The caller's rows have no units, and are taken to be in the run's. */
    if (selection->as_stored || catalog->file < 0 || column_is_text(column))
        return column;
    bool timed = column->time.units || field->time.units;
    bool named = column->names && field->names.count;
    bool marked = (selection->least_is_missing || field->as_text) && may_be_integer_of_r(column);
    if (!timed && !named && !marked)
        return column;
    Column *copy = pool_copy(catalog->pool, column, 1, sizeof *column);
    if (!pool_ok(catalog->pool, error) || (timed && !convert_time(field, copy, catalog, error)) ||
        (named && !order_by_name(field, copy, catalog, error)))
        return NULL;
    if (marked)
        packing_mark_least(&copy->packing, copy->element);
    return pool_ok(catalog->pool, error) ? copy : NULL;
}

/* The run's variable of the field's name, or else the one in its place if the field's name is new.
 * `fields` are those of its role. */
static const Variable *variable_of(const Field *field, const Field *fields, size_t count,
                                   const Encoding *run, bool by_place) {
    const Variable *variables = field->role == ROLE_X ? run->x : run->y;
    size_t known = field->role == ROLE_X ? run->x_count : run->y_count;
    size_t place = (size_t)(field - fields);
    if (known == count && (by_place || text_is(variables[place].name, field->column->name)))
        return &variables[place];
    for (size_t i = 0; i < known; i++)
        if (text_is(variables[i].name, field->column->name))
            return &variables[i];
    for (size_t i = 0; known == count && i < count; i++)
        if (text_is(variables[place].name, fields[i].column->name))
            return NULL;
    return known == count ? &variables[place] : NULL;
}

/* A new run may have other columns than the one that it starts from. */
static bool has_all(const Field *field, TextList names, const Catalog *catalog) {
    Field trial = *field;
    Column column = *field->column;
    trial.names = names;
    return names.count == column.width && order_by_name(&trial, &column, catalog, &(Error){0});
}

static void take_meaning(Field *field, const Variable *variable, const Catalog *catalog,
                         const DataRequest *request, Pool *pool) {
    /* Text has no unit to keep. */
    if (variable && variable->levels.count && !variable->time.units)
        variable = NULL;
    field->of_run = variable;
    field->time = variable ? variable->time : field->column->time;
    bool chosen_anew = field->width == 1 &&
                       (field->role == ROLE_X ? request->x : request->y).count && variable &&
                       !text_is(variable->name, field->column->name);
    if (variable && !chosen_anew && (request->schema || has_all(field, variable->names, catalog)))
        field->names = variable->names;
    else
        field->names = own_names(anndata_names(catalog, field->column, pool), field->column);
}

bool adapt_fields(Selection *selection, const Catalog *catalog, const DataRequest *request,
                  Pool *pool, Error *error) {
    const Schema *run = request->schema ? request->schema : request->origin;
    bool older = run && !run->encoding->has_meanings;
    selection->as_stored = request->as_stored || (older && request->schema);
    run = older ? NULL : run;
    selection->least_is_missing = request->least_is_missing;
    Field *first = selection->fields, *end = first, *last = first + selection->count;
    for (Field *field = first; field < last; field++) {
        for (first = field == end ? end : first; end < last && end->role == field->role;)
            end++;
        if (!selection->as_stored)
            take_meaning(field,
                         run && field->role <= ROLE_Y
                             ? variable_of(field, first, (size_t)(end - first), run->encoding,
                                           request->schema)
                             : NULL,
                         catalog, request, pool);
        const Column *column = adapt_column(selection, field, field->column, catalog, error);
        if (!column)
            return false;
        field->column = column;
        field->width = column->order ? field->names.count : column->width;
        field->element = column_element(column);
    }
    return pool_ok(pool, error);
}
