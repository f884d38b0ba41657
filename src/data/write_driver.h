/* An HDF5 file driver that keeps a failed write to itself. HDF5 does not recover from one: a close
 * that meets a full disk leaves it to crash at exit. */
#ifndef SCREE_DATA_WRITE_DRIVER_H
#define SCREE_DATA_WRITE_DRIVER_H

#include "data/h5.h"

/* Makes these file access properties create plain files, without locks. `*failure` gets the errno
 * of the first operation that failed, and must outlive the file. */
void write_driver_use(hid_t access, int *failure, Pool *pool);

#endif
