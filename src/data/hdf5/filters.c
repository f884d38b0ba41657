#include "data/hdf5/filters.h"

#include "core/sizes.h"

enum { FILTER_LZF = 32000 };

#ifdef SCREE_HAVE_LZF
#include <errno.h>
#include <limits.h>
#include <lzf.h>

/* h5py's third parameter is the size of a chunk; its early files lack it. */
static size_t decompress_lzf(unsigned flags, size_t parameter_count, const unsigned parameters[],
                             size_t bytes, size_t *capacity, void **buffer) {
    if (!(flags & H5Z_FLAG_REVERSE) || bytes > UINT_MAX)
        return 0;
    size_t room = parameter_count >= 3 && parameters[2] ? parameters[2] : *capacity;
    for (; room && room <= UINT_MAX; room *= 2) {
        void *plain = H5allocate_memory(room, false);
        if (!plain)
            return 0;
        size_t got = lzf_decompress(*buffer, (unsigned)bytes, plain, (unsigned)room);
        bool too_small = !got && errno == E2BIG;
        H5free_memory(got ? *buffer : plain);
        if (got) {
            *buffer = plain;
            *capacity = room;
        }
        if (!too_small)
            return got;
    }
    return 0;
}

void filters_register(void) {
    static const H5Z_class2_t lzf = {.version = H5Z_CLASS_T_VERS,
                                     .id = FILTER_LZF,
                                     .decoder_present = 1,
                                     .name = "lzf",
                                     .filter = decompress_lzf};
    unsigned abilities;
    if (H5Zget_filter_info(FILTER_LZF, &abilities) < 0)
        H5Zregister(&lzf);
}
#else
void filters_register(void) {}
#endif

static const struct {
    H5Z_filter_t id;
    const char *name, *package;
} known_filters[] = {
    {H5Z_FILTER_SZIP, "szip", "an HDF5 built with libaec"},
    {307, "bzip2", "Debian's hdf5-filter-plugin or Python's hdf5plugin"},
    {FILTER_LZF, "lzf", "Debian's hdf5-plugin-lzf (or build Scree with liblzf-dev)"},
    {32001, "blosc", "Debian's hdf5-filter-plugin-blosc-serial or Python's hdf5plugin"},
    {32004, "lz4", "Debian's hdf5-filter-plugin or Python's hdf5plugin"},
    {32008, "bitshuffle", "Debian's bitshuffle or Python's hdf5plugin"},
    {32013, "zfp", "Debian's hdf5-filter-plugin-zfp-serial or Python's hdf5plugin"},
    {32015, "zstd", "Python's hdf5plugin"},
    {32026, "blosc2", "Python's hdf5plugin"},
};

bool filters_available(hid_t dataset, const char *file_name, const char *path, Error *error) {
    hid_t creation = H5Dget_create_plist(dataset);
    for (int index = 0; index < H5Pget_nfilters(creation); index++) {
        char stored_name[64] = "";
        H5Z_filter_t id = H5Pget_filter2(creation, (unsigned)index, NULL, NULL, NULL,
                                         sizeof stored_name, stored_name, NULL);
        if (H5Zfilter_avail(id) > 0)
            continue;
        const char *name = stored_name, *package = "its HDF5 plugin (Python's hdf5plugin has many)";
        for (size_t i = 0; i < COUNT_OF(known_filters); i++)
            if (known_filters[i].id == id) {
                name = known_filters[i].name;
                package = known_filters[i].package;
            }
        error_set(error, SCREE_FAILED,
                  "%s: %s: needs the filter %s (number %d), which HDF5 did not find; install %s, "
                  "and set HDF5_PLUGIN_PATH to the folder of the plugin",
                  file_name, path, name, id, package);
    }
    H5Pclose(creation);
    return !error_is_set(error);
}
