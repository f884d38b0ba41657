/* An HDF5 file driver that keeps from HDF5 two things that it does not survive: a failed write,
 * after which it crashes at exit, and a damaged heap of strings, in which it loops for ever. */
#ifndef SCREE_DATA_FILE_DRIVER_H
#define SCREE_DATA_FILE_DRIVER_H

#include "data/h5.h"

/* Makes these file access properties open plain files, without locks. To create one, give
 * `failure`, which gets the errno of the first operation that failed and must outlive the file. */
void file_driver_use(hid_t access, int *failure);
/* The descriptor of the file that holds the object, which h5_open has led to; else negative. */
int file_driver_descriptor(hid_t object);
/* The path of the file that was read last, or "". */
const char *file_driver_last_read(void);

#endif
