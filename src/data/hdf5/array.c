/* Reads rows by the quickest of three ways: straight from the file, chunk by chunk, or by HDF5. */
#include "data/hdf5/array.h"

#include "core/sizes.h"
#include "data/hdf5/chunks.h"
#include "data/hdf5/filters.h"
#include "data/hdf5/virtual.h"

#include <unistd.h>

enum { READ_BYTES = 4 << 20, TRANSPOSED_BYTES = 16 << 20 };

static bool has_pointers(hid_t type) {
    H5T_class_t class = H5Tget_class(type);
    int parts = class == H5T_COMPOUND ? H5Tget_nmembers(type) : class == H5T_ARRAY;
    bool found = class == H5T_STRING && H5Tis_variable_str(type) > 0;
    for (int i = 0; i < parts && !found; i++) {
        hid_t part =
            class == H5T_ARRAY ? H5Tget_super(type) : H5Tget_member_type(type, (unsigned)i);
        found = has_pointers(part);
        H5Tclose(part);
    }
    return found;
}

static void locate_in_file(Array *array, Pool *pool) {
    hid_t file = h5_keep(pool, H5Iget_file_id(array->dataset));
    hid_t access = h5_keep(pool, H5Fget_access_plist(file));
    haddr_t start = H5Dget_offset(array->dataset);
    void *handle;
    if (start != HADDR_UNDEF && H5Pget_driver(access) == H5FD_SEC2 &&
        H5Dget_storage_size(array->dataset) == array->rows * array->row_size &&
        H5Fget_vfd_handle(file, access, &handle) >= 0) {
        array->descriptor = *(int *)handle;
        array->start = start;
    }
}

static bool plan_reading(Array *array, Pool *pool, Error *error) {
    hid_t creation = h5_keep(pool, H5Dget_create_plist(array->dataset));
    H5D_layout_t layout = H5Pget_layout(creation);
    array->has_pointers = has_pointers(array->type);
    bool plain = !array->has_pointers && H5Tequal(array->stored_type, array->type) > 0;
    if (layout == H5D_CONTIGUOUS && plain && !array->reversed)
        locate_in_file(array, pool);
    if (layout == H5D_CHUNKED && H5Pget_chunk(creation, array->rank, array->chunk) > 0) {
        if (H5Pget_nfilters(creation) > 0)
            array->chunk_rows = size_max(1, array->chunk[array->reversed ? array->rank - 1 : 0]);
        if (plain)
            array->chunk_format = chunk_format_of(array, creation, pool);
    }
    return layout != H5D_VIRTUAL || virtual_sources_exist(array, creation, error);
}

Array *array_open(hid_t file, const char *file_name, const char *path, hid_t type, Pool *pool,
                  Error *error) {
    Array *array = pool_object(pool, sizeof *array, error);
    if (!array)
        return NULL;
    *array = (Array){.file_name = file_name, .path = path, .chunk_rows = 1, .descriptor = -1};
    filters_register();
    /* Reads take whole chunks, and a cache for each of a table's columns would fill the memory. */
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, 1, 0, 1);
    hid_t dataset = H5Dopen2(file, path, access);
    const char *cause = dataset < 0 ? h5_cause(pool) : "it has no readable type and shape";
    H5Pclose(access);
    if (dataset < 0 || !array_inspect(array, h5_keep(pool, dataset), pool) || array->type < 0) {
        error_set(error, SCREE_FAILED, "%s: %s: cannot be opened (%s); copy or write it again",
                  file_name, path, cause);
        return NULL;
    }
    if (type >= 0) {
        array->type = type;
        array->cell_size = H5Tget_size(type);
        array->row_size = array->cells * array->cell_size;
    }
    return plan_reading(array, pool, error) ? array : NULL;
}

static bool read_fully(int descriptor, char *to, size_t bytes, size_t offset) {
    while (bytes) {
        ssize_t got = pread(descriptor, to, bytes, (off_t)offset);
        if (got <= 0)
            return false;
        to += got, offset += (size_t)got, bytes -= (size_t)got;
    }
    return true;
}

static bool read_from_file(const Array *array, size_t first, size_t count, char *rows,
                           int threads) {
    size_t bytes = count * array->row_size, start = array->start + first * array->row_size;
    if (bytes <= READ_BYTES || threads == 1)
        return read_fully(array->descriptor, rows, bytes, start);
    bool whole = true;
#pragma omp parallel for num_threads(threads) schedule(static) reduction(&& : whole)
    for (size_t done = 0; done < bytes; done += READ_BYTES)
        whole = whole && read_fully(array->descriptor, rows + done,
                                    size_min(READ_BYTES, bytes - done), start + done);
    return whole;
}

/* NULL, or why it failed. */
static const char *try_library(const Array *array, const Box *box, void *cells, Pool *pool) {
    hid_t stored = H5Dget_space(array->dataset),
          memory = H5Screate_simple(array->rank, box->size, NULL);
    bool read =
        H5Sselect_hyperslab(stored, H5S_SELECT_SET, box->start, NULL, box->size, NULL) >= 0 &&
        H5Dread(array->dataset, array->type, memory, stored, H5P_DEFAULT, cells) >= 0;
    const char *cause = read ? NULL : h5_cause(pool);
    H5Sclose(memory);
    H5Sclose(stored);
    return cause;
}

static size_t first_half(const Array *array, size_t start, size_t size) {
    size_t first = start / array->chunk_rows,
           chunks = divide_up(start + size, array->chunk_rows) - first;
    return (first + divide_up(chunks, 2)) * array->chunk_rows - start;
}

/* Halves a box that cannot be read, down to the first chunk at fault. */
static void narrow_damage(const Array *array, Box *box, int axis, void *cells, Pool *pool) {
    hsize_t *start = &box->start[axis], *size = &box->size[axis];
    for (size_t half; (half = first_half(array, *start, *size)) < *size;) {
        size_t rest = *size - half;
        *size = half;
        if (!try_library(array, box, cells, pool)) {
            *start += half;
            *size = rest;
        }
    }
}

static bool read_by_library(const Array *array, Box *box, void *cells, Error *error) {
    Pool pool = {0};
    int axis = array->reversed ? array->rank - 1 : 0;
    const char *cause = try_library(array, box, cells, &pool);
    if (cause && filters_available(array->dataset, array->file_name, array->path, error)) {
        if (!array->has_pointers)
            narrow_damage(array, box, axis, cells, &pool);
        size_t first = box->start[axis], count = box->size[axis];
        error_set(error, SCREE_FAILED,
                  "%s: %s, rows %zu to %zu: cannot be read (%s); the file is damaged, so copy or "
                  "write it again",
                  array->file_name, array->path, first + 1, first + count, cause);
    }
    pool_release(&pool);
    return !cause;
}

/* Whatever the quick ways cannot read goes to HDF5, which reads it or says why not. */
static bool read_box(const Array *array, size_t first, size_t count, void *cells, int threads,
                     Error *error) {
    if (array->descriptor >= 0 && read_from_file(array, first, count, cells, threads))
        return true;
    Box box = {0};
    int axis = array->reversed ? array->rank - 1 : 0;
    memcpy(box.size, array->shape, sizeof box.size);
    box.start[axis] = first;
    box.size[axis] = count;
    return (array->chunk_format && chunks_read(array, &box, cells, threads)) ||
           read_by_library(array, &box, cells, error);
}

/* `stored` has shape [.., b, a, count], and `rows` gets [count, a, b, ..]. */
static void reverse_axes(const Array *array, const char *stored, size_t count, char *rows) {
    enum { TILE = 64 };
    for (size_t first = 0; first < count; first += TILE)
        for (size_t cell = 0; cell < array->cells; cell++) {
            size_t place = 0, rest = cell;
            for (int axis = array->rank - 2; axis >= 0; rest /= array->shape[axis--])
                place = place * array->shape[axis] + rest % array->shape[axis];
            copy_cells(rows + first * array->row_size + place * array->cell_size, array->row_size,
                       stored + (cell * count + first) * array->cell_size, array->cell_size,
                       array->cell_size, size_min(TILE, count - first));
        }
}

size_t array_piece(const Array *array, size_t first, size_t end, size_t bytes) {
    enum { LARGEST_PIECE = 32 << 20 };
    size_t row_size = size_max(1, array->row_size);
    size_t stop = round_up(first + size_max(1, bytes / row_size), array->chunk_rows);
    return size_min(size_min(stop, end) - first, size_max(1, LARGEST_PIECE / row_size));
}

bool array_read(const Array *array, size_t first, size_t count, void *rows, int threads,
                Error *error) {
    if (!count || !array->row_size)
        return true;
    if (!array->reversed || array->cells == 1)
        return read_box(array, first, count, rows, threads, error);
    for (size_t done = 0, piece; done < count && !error_is_set(error); done += piece) {
        Pool pool = {0};
        piece = array_piece(array, first + done, first + count, TRANSPOSED_BYTES);
        char *stored = pool_alloc(&pool, piece, array->row_size);
        if (pool_ok(&pool, error) && read_box(array, first + done, piece, stored, threads, error))
            reverse_axes(array, stored, piece, (char *)rows + done * array->row_size);
        pool_release(&pool);
    }
    return !error_is_set(error);
}

void array_reclaim(const Array *array, size_t count, void *rows) {
    if (!array->has_pointers)
        return;
    hid_t space = H5Screate_simple(1, &(hsize_t){count * array->cells}, NULL);
#if H5_VERSION_GE(1, 12, 0)
    H5Treclaim(array->type, space, H5P_DEFAULT, rows);
#else
    H5Dvlen_reclaim(array->type, space, H5P_DEFAULT, rows);
#endif
    H5Sclose(space);
}
