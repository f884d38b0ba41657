/* What all code that calls HDF5 needs. */
#ifndef SCREE_DATA_H5_H
#define SCREE_DATA_H5_H

#include "core/element.h"
#include "core/text.h"

#include <hdf5.h>

/* Closes the identifier, of any kind, when the pool is released; returns it. Negative is fine. */
hid_t h5_keep(Pool *pool, hid_t id);
/* Keeps HDF5 from printing its error stack until the pool is released. */
void h5_silence(Pool *pool);
/* The innermost cause of the last failed call, from the pool. */
const char *h5_cause(Pool *pool);
/* Opens for reading, silently and without file locks. Negative, with a message, on failure. */
hid_t h5_open(const char *path, Pool *pool, Error *error);
hid_t h5_native_type(Element element);
/* Variable-length UTF-8 strings. */
hid_t h5_text_type(Pool *pool);

#endif
