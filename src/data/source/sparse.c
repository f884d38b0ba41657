/* Reading rows of a compressed sparse row matrix. */
#include "data/source/reader.h"

static bool check_starts(const FileReader *reader, const int64_t *starts, Span rows, Error *error) {
    const Array *array = reader->starts;
    size_t count = rows.end - rows.first, bad = 0;
    int64_t total = (int64_t)reader->values->rows;
    if (starts[0] >= 0 && (rows.first > 0 || starts[0] == 0))
        for (bad = 1; bad <= count && starts[bad] >= starts[bad - 1] && starts[bad] <= total;)
            bad++;
    if (bad > count && rows.end == array->rows - 1 && starts[count] != total)
        bad = count;
    return bad > count ||
           fail(error,
                "%s: %s[%zu] is %lld, but it must rise from 0 to the %lld values stored; write the "
                "matrix again",
                array->file_name, array->path, rows.first + bad, (long long)starts[bad],
                (long long)total);
}

static bool check_columns(const FileReader *reader, Transfer transfer, Error *error) {
    const Slab *slab = transfer.slab;
    const Column *matrix = reader->bindings[0].column;
    const int64_t *starts = slab->row_start + transfer.at;
    for (size_t row = 0; row < transfer.rows.end - transfer.rows.first; row++)
        for (int64_t k = starts[row]; k < starts[row + 1]; k++)
            if (slab->column[k] < 0 || (size_t)slab->column[k] >= matrix->width)
                return fail(error, "%s: %s, row %zu (index %zu): " INDEX_OUT_OF_RANGE,
                            reader->indices->file_name, matrix->address,
                            transfer.rows.first + row + 1, transfer.rows.first + row,
                            slab->column[k], matrix->width);
    return true;
}

/* Gives the file's columns the numbers that they have in the dataset, and leaves out the others. */
static void fit_columns(Slab *slab, size_t at, size_t count, const int32_t *order, int32_t shift,
                        int32_t width) {
    Element element = slab->selection->planes[0].element;
    size_t kept = (size_t)slab->row_start[at], k = kept;
    for (size_t row = at; row < at + count; row++) {
        for (; k < (size_t)slab->row_start[row + 1]; k++) {
            int32_t column = order ? order[slab->column[k]] : slab->column[k] + shift;
            if (column < 0 || column >= width)
                continue;
            memmove(element_at(slab->planes[0], element, kept),
                    element_at(slab->planes[0], element, k), element_size(element));
            slab->column[kept++] = column;
        }
        slab->row_start[row + 1] = (int64_t)kept;
    }
}

bool read_sparse_rows(const FileReader *reader, Transfer transfer, Error *error) {
    Slab *slab = transfer.slab;
    const Binding *matrix = &reader->bindings[0];
    size_t count = transfer.rows.end - transfer.rows.first;
    int64_t *starts = slab->row_start + transfer.at, held = starts[0];
    bool valid = array_read(reader->starts, transfer.rows.first, count + 1, starts,
                            transfer.threads, error) &&
                 check_starts(reader, starts, transfer.rows, error);
    int64_t first = starts[0];
    starts[0] = held;
    if (!valid)
        return false;
    for (size_t i = 1; i <= count; i++)
        starts[i] += held - first;
    size_t values = (size_t)(starts[count] - held);
    if (!slab_grow_sparse(slab, (size_t)held + values, (size_t)held, error) ||
        !array_read(reader->values, (size_t)first, values,
                    element_at(slab->planes[0], matrix->field->element, (size_t)held),
                    transfer.threads, error) ||
        !array_read(reader->indices, (size_t)first, values, slab->column + held, transfer.threads,
                    error))
        return false;
    int32_t shift = index_shift(slab->selection, matrix->column);
    const int32_t *order = matrix->column->order;
    if (!order && !shift && matrix->column->width == matrix->field->width)
        return true; /* the survey checks the indices, faster */
    if (!check_columns(reader, transfer, error))
        return false;
    if (order || shift || matrix->column->width > matrix->field->width)
        fit_columns(slab, transfer.at, count, order, shift, (int32_t)matrix->field->width);
    return true;
}
