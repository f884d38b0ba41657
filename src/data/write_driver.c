#include "data/write_driver.h"

#include "core/file_io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    H5FD_t base;
    int descriptor, *failure;
    haddr_t allocated, written; /* the ends of HDF5's addresses, and of the file */
} DrivenFile;

static herr_t note(const DrivenFile *file, bool succeeded) {
    if (!succeeded && !*file->failure)
        *file->failure = errno;
    return 0;
}

static H5FD_t *open_file(const char *path, unsigned flags, hid_t access, haddr_t most) {
    (void)most;
    /* HDF5 first asks without creating, to see whether it has the file open already. */
    DrivenFile *file = flags & H5F_ACC_CREAT ? calloc(1, sizeof *file) : NULL;
    if (!file)
        return NULL;
    file->failure = *(int *const *)H5Pget_driver_info(access);
    file->descriptor = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    note(file, file->descriptor >= 0);
    return &file->base;
}

static herr_t close_file(H5FD_t *base) {
    DrivenFile *file = (DrivenFile *)base;
    note(file, file->descriptor < 0 || close(file->descriptor) == 0);
    free(file);
    return 0;
}

static herr_t query(const H5FD_t *base, unsigned long *features) {
    (void)base;
    *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA |
                H5FD_FEAT_AGGREGATE_SMALLDATA;
    return 0;
}

static haddr_t get_allocated(const H5FD_t *base, H5FD_mem_t kind) {
    (void)kind;
    return ((const DrivenFile *)base)->allocated;
}

static herr_t set_allocated(H5FD_t *base, H5FD_mem_t kind, haddr_t end) {
    (void)kind;
    ((DrivenFile *)base)->allocated = end;
    return 0;
}

static haddr_t get_written(const H5FD_t *base, H5FD_mem_t kind) {
    (void)kind;
    return ((const DrivenFile *)base)->written;
}

static herr_t read_bytes(H5FD_t *base, H5FD_mem_t kind, hid_t transfer, haddr_t at, size_t size,
                         void *bytes) {
    (void)kind, (void)transfer;
    const DrivenFile *file = (DrivenFile *)base;
    memset(bytes, 0, size); /* for what lies past the end */
    return note(file, pread(file->descriptor, bytes, size, (off_t)at) >= 0);
}

static herr_t write_bytes(H5FD_t *base, H5FD_mem_t kind, hid_t transfer, haddr_t at, size_t size,
                          const void *bytes) {
    (void)kind, (void)transfer;
    DrivenFile *file = (DrivenFile *)base;
    note(file, *file->failure || write_fully(file->descriptor, bytes, size, at));
    file->written = at + size > file->written ? at + size : file->written;
    return 0;
}

static herr_t truncate_file(H5FD_t *base, hid_t transfer, hbool_t closing) {
    (void)transfer, (void)closing;
    DrivenFile *file = (DrivenFile *)base;
    file->written = file->allocated;
    return note(file, *file->failure || ftruncate(file->descriptor, (off_t)file->allocated) == 0);
}

static const H5FD_class_t driver = {
#ifdef H5FD_CLASS_VERSION
    .version = H5FD_CLASS_VERSION,
    .value = H5_VFD_RESERVED, /* the first number for private use */
#endif
    .name = "scree",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .fapl_size = sizeof(int *),
    .open = open_file,
    .close = close_file,
    .query = query,
    .get_eoa = get_allocated,
    .set_eoa = set_allocated,
    .get_eof = get_written,
    .read = read_bytes,
    .write = write_bytes,
    .truncate = truncate_file,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

void write_driver_use(hid_t access, int *failure, Pool *pool) {
    H5Pset_driver(access, h5_keep(pool, H5FDregister(&driver)), &failure);
}
