#include "data/source/reader.h"

#include "core/sizes.h"
#include "data/hdf5/metadata.h"
#include "data/hdf5/pickle.h"

#include <pthread.h>
#include <stdlib.h>

enum { PIECE_BYTES = 1 << 20, TILE_BYTES = 4 << 20, LEAST_TILE_ROWS = 4096 };

/* HDF5 is one library for the whole process and seldom thread-safe, and each dataset may have a
 * thread that reads ahead. */
static pthread_mutex_t hdf5_lock = PTHREAD_MUTEX_INITIALIZER;

static Array *open_part(const Catalog *catalog, const char *path, hid_t type, Error *error) {
    if (!path || error_is_set(error))
        return NULL;
    return array_open(catalog->file, catalog->file_name, path, type, catalog->pool, error);
}

static void bind_sparse(FileReader *reader, const Catalog *catalog, Error *error) {
    const Binding *matrix = &reader->bindings[0];
    const char *group = matrix->column->path;
    reader->values = open_part(catalog, h5_join(catalog->pool, group, "data"),
                               h5_native_type(matrix->field->element), error);
    reader->indices =
        open_part(catalog, h5_join(catalog->pool, group, "indices"), H5T_NATIVE_INT32, error);
    reader->starts =
        open_part(catalog, h5_join(catalog->pool, group, "indptr"), H5T_NATIVE_INT64, error);
}

static void check_companions(const Binding *binding, const char *file_name, Error *error) {
    const Column *column = binding->column;
    bool short_mask =
        (binding->mask && (binding->mask->rows < column->rows || binding->mask->cells != 1)) ||
        (binding->valid_bits && (binding->valid_bits->rows < divide_up(column->rows, 8) ||
                                 binding->valid_bits->cells != 1));
    if (short_mask || (binding->companion && binding->companion->row_size != 1))
        error_set(error, SCREE_FAILED, "%s: %s: its parts do not fit together; write it again",
                  file_name, column->address);
    if (column->storage == STORED_TEXT_PICKLE &&
        binding->texts.count != column->rows * column->size)
        error_set(error, SCREE_FAILED,
                  "%s: %s: holds Python objects other than text; convert it with astype(str), or "
                  "save the frame with format='table'",
                  file_name, column->address);
}

/* `sibling` is an earlier binding to the same dataset, or NULL. */
static void bind_dense(Binding *binding, Binding *sibling, const Catalog *catalog, Error *error) {
    const Column *column = binding->column;
    if (sibling) {
        binding->array = sibling->array;
        binding->next = sibling->next;
        binding->follows = true;
        sibling->next = binding;
    }
    if (column->storage == STORED_TEXT_PICKLE)
        binding->texts =
            sibling ? sibling->texts : pickle_read(catalog->file, column->path, catalog->pool);
    else if (!sibling)
        binding->array = open_part(catalog, column->path, -1, error);
    if (column->storage == STORED_TEXT_CODES && !error_is_set(error))
        binding->categories = category_list_open(catalog, column, error);
    if (column->storage == STORED_TEXT_OFFSETS)
        binding->companion = open_part(catalog, column->companion, -1, error);
    binding->mask = open_part(catalog, column->mask, H5T_NATIVE_UINT8, error);
    binding->valid_bits = open_part(catalog, column->valid_bits, H5T_NATIVE_UINT8, error);
    check_companions(binding, catalog->file_name, error);
}

static bool is_plane_as_stored(const Binding *binding, const Selection *selection) {
    const Field *field = binding->field;
    return binding->array && !binding->next && !field->levels &&
           !column_is_coded(binding->column) && binding->column->element == field->element &&
           selection->planes[field->plane].width == field->width &&
           binding->array->row_size == field->width * element_size(field->element);
}

static void note_costs(Source *source, const Binding *bindings) {
    for (size_t i = source->selection->sparse; i < source->selection->count; i++) {
        const Array *array = bindings[i].array;
        source->chunk_rows = size_max(source->chunk_rows, array ? array->chunk_rows : 1);
        source->seeks_slowly |=
            !array || !array->seeks_quickly || !is_plane_as_stored(&bindings[i], source->selection);
    }
}

static const FileReader *reader_of(Source *source, size_t index, Error *error) {
    SourceFile *file = &source->files[index];
    const Selection *selection = source->selection;
    if (file->reader || !source_catalog(source, index, error))
        return file->reader;
    Binding *bindings = POOL_NEW(&file->pool, Binding, selection->count);
    json_t *first_by_path = json_pooled(&file->pool, json_object());
    FileReader *reader = pool_object(&file->pool, sizeof *reader, error);
    for (size_t i = 0; reader && i < selection->count && !error_is_set(error); i++) {
        reader->bindings = bindings;
        bindings[i].field = &selection->fields[i];
        const Column *column = source_column(source, index, bindings[i].field, error);
        if (!(bindings[i].column = column))
            break;
        const json_t *first = json_object_get(first_by_path, column->path);
        if (!first)
            json_object_set_new_nocheck(first_by_path, column->path, json_integer((json_int_t)i));
        if (column->storage == STORED_SPARSE)
            bind_sparse(reader, file->catalog, error);
        else
            bind_dense(&bindings[i], first ? &bindings[json_integer_value(first)] : NULL,
                       file->catalog, error);
    }
    if (!pool_ok(&file->pool, error) || error_is_set(error))
        return NULL;
    note_costs(source, bindings);
    return file->reader = reader;
}

/* One dataset, and all the fields that come from it. */
static bool read_dataset(const Binding *binding, Transfer transfer, Error *error) {
    const Array *array = binding->array;
    Span rows = transfer.rows;
    if (is_plane_as_stored(binding, transfer.slab->selection))
        return array_read(array, rows.first, rows.end - rows.first,
                          slab_cell(transfer.slab, binding->field, transfer.at), transfer.threads,
                          error);
    for (size_t first = rows.first, count; first < rows.end && !error_is_set(error);
         first += count) {
        count = array ? array_piece(array, first, rows.end, PIECE_BYTES) : rows.end - first;
        Transfer piece = {
            transfer.slab, transfer.at + first - rows.first, {first, first + count}, 1};
        char *stored = array ? malloc(count * array->row_size) : NULL;
        if (array && !stored)
            return fail(error, "%s: out of memory while reading %s", array->file_name, array->path);
        if (!array || array_read(array, first, count, stored, transfer.threads, error)) {
            for (const Binding *each = binding; each && !error_is_set(error); each = each->next)
                if (!each->field->left_out)
                    decode_field(each, stored, piece, error);
            if (array)
                array_reclaim(array, count, stored);
        }
        free(stored);
    }
    return !error_is_set(error);
}

static size_t align_to_chunk(const Array *array, Span whole, size_t row) {
    size_t chunk_rows = array ? array->chunk_rows : 1;
    return row == whole.end ? row : size_max(whole.first, row / chunk_rows * chunk_rows);
}

/* `whole` covers `part`, and both count from the start of the file. */
static bool read_file(const FileReader *reader, Transfer whole, Span part, Error *error) {
    const Selection *selection = whole.slab->selection;
    Transfer transfer = {whole.slab, whole.at + part.first - whole.rows.first, part, whole.threads};
    if (selection->sparse && !read_sparse_rows(reader, transfer, error))
        return false;
    /* Columns that share a plane are read in turns, so that its rows stay in the cache. */
    size_t tile = selection->plane_count == selection->count
                      ? part.end - part.first
                      : size_max(LEAST_TILE_ROWS, TILE_BYTES / selection_row_bytes(selection));
    for (size_t first = part.first; first < part.end; first += tile)
        for (size_t i = selection->sparse; i < selection->count; i++) {
            const Binding *binding = &reader->bindings[i];
            if (binding->follows || (binding->field->left_out && !binding->next))
                continue;
            transfer.rows.first = align_to_chunk(binding->array, whole.rows, first);
            transfer.rows.end =
                align_to_chunk(binding->array, whole.rows, size_min(first + tile, part.end));
            transfer.at = whole.at + transfer.rows.first - whole.rows.first;
            if (!read_dataset(binding, transfer, error))
                return false;
        }
    return true;
}

static Span within_file(const Source *source, size_t file, Span rows) {
    size_t first = source->row_starts[file], end = source->row_starts[file + 1];
    return (Span){size_clamp(rows.first, first, end) - first,
                  size_clamp(rows.end, first, end) - first};
}

bool source_read(Source *source, Slab *slab, size_t at, Span whole, Span part, int threads,
                 Error *error) {
    Pool pool = {0};
    pthread_mutex_lock(&hdf5_lock);
    h5_silence(&pool);
    for (size_t file = source_file_of(source, part.first);
         file < source->file_count && source->row_starts[file] < part.end && !error_is_set(error);
         file++) {
        Span rows = within_file(source, file, part);
        Transfer transfer = {slab, at, within_file(source, file, whole), threads};
        transfer.at += source->row_starts[file] + transfer.rows.first - whole.first;
        const FileReader *reader = rows.first < rows.end ? reader_of(source, file, error) : NULL;
        if (reader)
            read_file(reader, transfer, rows, error);
    }
    pool_release(&pool);
    pthread_mutex_unlock(&hdf5_lock);
    slab->rows = at + part.end - whole.first;
    return !error_is_set(error);
}

bool source_values_before(Source *source, size_t row, size_t *values, Error *error) {
    size_t file = source_file_of(source, row);
    const FileReader *reader = reader_of(source, file, error);
    int64_t start;
    if (!reader || !array_read(reader->starts, row - source->row_starts[file], 1, &start, 1, error))
        return false;
    *values =
        source->value_starts[file] + size_min(start < 0 ? 0 : (size_t)start, reader->values->rows);
    return true;
}
