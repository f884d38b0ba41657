#include "data/hdf5/pickle.h"

TextList pickle_items(const char *pickle, size_t size, Pool *pool) {
    (void)pickle, (void)size, (void)pool;
    return (TextList){0};
}

TextList pickle_read(hid_t location, const char *path, Pool *pool) {
    (void)location, (void)path, (void)pool;
    return (TextList){0};
}
