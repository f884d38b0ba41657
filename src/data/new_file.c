#include "data/new_file.h"

#include <errno.h>

/* Call it straight after the HDF5 function, while errno still tells why a write failed. */
static bool check(NewFile *file, hid_t result) {
    if (result < 0) {
        bool no_room = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
        error_set(file->error, SCREE_FAILED,
                  "%s: cannot write (%s); free some space or write elsewhere", file->path,
                  no_room ? strerror(errno) : h5_cause(&file->pool));
    }
    return !error_is_set(file->error);
}

static void release_objects(void *file) {
    pool_release(&((NewFile *)file)->pool);
}

NewFile *new_file_create(const char *path, Pool *pool, Error *error) {
    NewFile *file = pool_object(pool, sizeof *file, error);
    if (!file)
        return NULL;
    *file = (NewFile){.id = H5I_INVALID_HID, .path = path, .error = error};
    h5_silence(pool);
    pool_defer(pool, release_objects, file);
    hid_t access = h5_keep(&file->pool, H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_cache(access, 0, 1, 0, 0); /* nothing is read back, and a table may be very wide */
    H5Pset_fclose_degree(access, H5F_CLOSE_STRONG);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && H5_VERS_MINOR == 10)
    H5Pset_file_locking(access, false, true);
#endif
    file->id = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    check(file, file->id);
    h5_keep(&file->pool, file->id);
    return pool_ok(pool, error) && !error_is_set(error) ? file : NULL;
}

bool new_file_close(NewFile *file) {
    if (pool_ok(&file->pool, file->error))
        check(file, H5Fflush(file->id, H5F_SCOPE_LOCAL));
    pool_release(&file->pool);
    return !error_is_set(file->error);
}

/* Takes over `space` and `creation`. */
static hid_t create_dataset(NewFile *file, const char *name, hid_t type, hid_t space,
                            hid_t creation) {
    hid_t link = H5Pcreate(H5P_LINK_CREATE), id = H5I_INVALID_HID;
    H5Pset_create_intermediate_group(link, true);
    H5Pset_char_encoding(link, H5T_CSET_UTF8);
    H5Pset_obj_track_times(creation, false); /* the same input gives the same bytes */
    if (!error_is_set(file->error)) {
        id = H5Dcreate2(file->id, name, type, space, link, creation, H5P_DEFAULT);
        check(file, id);
    }
    H5Pclose(link);
    H5Pclose(creation);
    H5Sclose(space);
    return h5_keep(&file->pool, id);
}

NewArray new_array(NewFile *file, const char *name, hid_t type, size_t rows, size_t width) {
    hid_t space = H5Screate_simple(width ? 2 : 1, (hsize_t[]){rows, width}, NULL);
    hid_t id = create_dataset(file, name, type, space, H5Pcreate(H5P_DATASET_CREATE));
    return (NewArray){.file = file, .id = id, .type = type, .width = width};
}

NewArray new_growing_array(NewFile *file, const char *name, hid_t type, size_t chunk_rows) {
    hid_t space = H5Screate_simple(1, (hsize_t[]){0}, (hsize_t[]){H5S_UNLIMITED});
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 1, (hsize_t[]){chunk_rows});
    hid_t id = create_dataset(file, name, type, space, creation);
    return (NewArray){.file = file, .id = id, .type = type, .growing = true};
}

bool new_array_append(NewArray *array, const void *values, size_t rows) {
    NewFile *file = array->file;
    if (error_is_set(file->error) || rows == 0)
        return !error_is_set(file->error);
    hsize_t start[] = {array->rows, 0}, count[] = {rows, array->width};
    array->rows += rows;
    if (array->growing && !check(file, H5Dset_extent(array->id, (hsize_t[]){array->rows})))
        return false;
    hid_t memory = H5Screate_simple(array->width ? 2 : 1, count, NULL);
    hid_t stored = H5Dget_space(array->id);
    H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, count, NULL);
    bool written =
        check(file, H5Dwrite(array->id, array->type, memory, stored, H5P_DEFAULT, values));
    H5Sclose(stored);
    H5Sclose(memory);
    return written;
}

/* Closing at once keeps the cost of a table with many columns small. */
static bool close_dataset(NewFile *file, hid_t id) {
    return !error_is_set(file->error) && check(file, H5Dclose(id));
}

bool new_file_put(NewFile *file, const char *name, hid_t type, const void *values, size_t rows,
                  size_t width) {
    NewArray array = new_array(file, name, type, rows, width);
    return new_array_append(&array, values, rows) && close_dataset(file, array.id);
}

bool new_file_put_scalar(NewFile *file, const char *name, double value) {
    hid_t id = create_dataset(file, name, H5T_NATIVE_DOUBLE, H5Screate(H5S_SCALAR),
                              H5Pcreate(H5P_DATASET_CREATE));
    return check(file, H5Dwrite(id, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, &value));
}

bool new_file_put_texts(NewFile *file, const char *name, TextList texts) {
    return new_file_put(file, name, h5_text_type(&file->pool), texts.items, texts.count, 0);
}

bool new_file_annotate(NewFile *file, const char *object, const char *name, hid_t type,
                       const void *values, size_t count) {
    hid_t space = h5_keep(&file->pool, count == 1 ? H5Screate(H5S_SCALAR)
                                                  : H5Screate_simple(1, (hsize_t[]){count}, NULL));
    hid_t owner = h5_keep(&file->pool, H5Oopen(file->id, object, H5P_DEFAULT));
    hid_t id = h5_keep(&file->pool, H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    return check(file, H5Awrite(id, type, values));
}

bool new_file_mark_sparse(NewFile *file, const char *group, size_t rows, size_t columns) {
    const char *encoding = "csr_matrix";
    int64_t shape[] = {(int64_t)rows, (int64_t)columns};
    return new_file_annotate(file, group, "shape", H5T_NATIVE_INT64, shape, 2) &&
           new_file_annotate(file, group, "encoding-type", h5_text_type(&file->pool), &encoding, 1);
}
