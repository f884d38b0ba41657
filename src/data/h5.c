#include "data/h5.h"

#include "data/file_driver.h"
#include "data/hdf5/filters.h"
#include "data/heap.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void close_id(void *kept) {
    hid_t id = *(hid_t *)kept;
    H5E_BEGIN_TRY {
        if (H5Iis_valid(id) > 0)
            H5Idec_ref(id);
    }
    H5E_END_TRY;
}

hid_t h5_keep(Pool *pool, hid_t id) {
    if (id < 0)
        return id;
    hid_t *kept = pool_copy(pool, &id, 1, sizeof id);
    if (!kept)
        close_id(&id);
    return kept && pool_defer(pool, close_id, kept) ? id : H5I_INVALID_HID;
}

typedef struct {
    H5E_auto2_t print;
    void *stream;
} ErrorPrinter;

static void restore_printer(void *saved) {
    const ErrorPrinter *printer = saved;
    H5Eset_auto2(H5E_DEFAULT, printer->print, printer->stream);
}

void h5_silence(Pool *pool) {
    ErrorPrinter *saved = POOL_NEW(pool, ErrorPrinter, 1);
    if (saved && H5Eget_auto2(H5E_DEFAULT, &saved->print, &saved->stream) >= 0)
        pool_defer(pool, restore_printer, saved);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

typedef struct {
    Pool *pool;
    const char *text;
} Cause;

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *entry, void *found) {
    Cause *cause = found;
    if (depth == 0 && entry->desc)
        cause->text =
            pool_format(cause->pool, "%.*s", (int)strcspn(entry->desc, "\n"), entry->desc);
    return 0;
}

const char *h5_cause(Pool *pool) {
    Cause cause = {pool, "HDF5 gave no reason"};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
    return cause.text;
}

bool h5_fail(const char *cause) {
    H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_IO, H5E_READERROR, "%s",
             cause);
    return false;
}

static void stop_printing(void) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

/* After a damaged file, HDF5 would print a page about its own leaks when the process ends. */
static void end_silently(void) {
    atexit(stop_printing);
}

hid_t h5_open(const char *path, Pool *pool, Error *error) {
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0) {
        error_set(error, SCREE_FAILED, "%s: %s; check the path", path, strerror(errno));
        return H5I_INVALID_HID;
    }
    if (S_ISDIR(status.st_mode)) {
        error_set(error, SCREE_FAILED, "%s: this is a folder; name a file in it", path);
        return H5I_INVALID_HID;
    }
    h5_silence(pool);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, end_silently);
    filters_register();
    hid_t properties = h5_keep(pool, H5Pcreate(H5P_FILE_ACCESS));
    file_driver_use(properties, NULL);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && H5_VERS_MINOR == 10)
    H5Pset_file_locking(properties, false, true); /* NFS and Lustre often have no locks */
#endif
    hid_t file = h5_keep(pool, H5Fopen(path, H5F_ACC_RDONLY, properties));
    /* HDF5 reports a damaged root group only once, and then shows part of it. */
    hid_t root = file < 0 ? file : H5Gopen2(file, "/", H5P_DEFAULT);
    if (root >= 0 && H5Gclose(root) >= 0)
        return file;
    error_set(error, SCREE_FAILED, "%s: not a whole HDF5 file (%s); copy or write it again", path,
              h5_cause(pool));
    return H5I_INVALID_HID;
}

static herr_t pass_over(hid_t group, const char *name, const H5L_info_t *link, void *user) {
    (void)group, (void)name, (void)link, (void)user;
    return 0;
}

bool h5_links_are_whole(hid_t group, bool deep) {
    return (deep ? H5Lvisit(group, H5_INDEX_NAME, H5_ITER_NATIVE, pass_over, NULL)
                 : H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, pass_over, NULL)) >= 0;
}

bool h5_read(hid_t object, hid_t type, hid_t memory, hid_t stored, void *values) {
    if (!heap_holds_values(object, type, memory, stored))
        return false;
    if (H5Iget_type(object) == H5I_ATTR)
        return H5Aread(object, type, values) >= 0;
    return H5Dread(object, type, memory, stored, H5P_DEFAULT, values) >= 0;
}

hid_t h5_native_type(Element element) {
    const hid_t types[] = {[ELEMENT_F64] = H5T_NATIVE_DOUBLE, [ELEMENT_F32] = H5T_NATIVE_FLOAT,
                           [ELEMENT_I64] = H5T_NATIVE_INT64,  [ELEMENT_I32] = H5T_NATIVE_INT32,
                           [ELEMENT_I16] = H5T_NATIVE_INT16,  [ELEMENT_I8] = H5T_NATIVE_INT8,
                           [ELEMENT_U64] = H5T_NATIVE_UINT64, [ELEMENT_U32] = H5T_NATIVE_UINT32,
                           [ELEMENT_U16] = H5T_NATIVE_UINT16, [ELEMENT_U8] = H5T_NATIVE_UINT8};
    return types[element];
}

hid_t h5_text_type(Pool *pool) {
    hid_t type = h5_keep(pool, H5Tcopy(H5T_C_S1));
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

bool h5_append_member(hid_t *record, hid_t model, int member, hid_t type, Pool *pool) {
    size_t offset = *record < 0 ? 0 : H5Tget_size(*record), size = offset + H5Tget_size(type);
    if (*record < 0)
        *record = h5_keep(pool, H5Tcreate(H5T_COMPOUND, size));
    char *name = H5Tget_member_name(model, (unsigned)member);
    bool added = H5Tset_size(*record, size) >= 0 && H5Tinsert(*record, name, offset, type) >= 0;
    H5free_memory(name);
    return added;
}
