/* The bytes of a file, gzipped or not. */
#ifndef SCREE_DATA_TEXT_BYTE_STREAM_H
#define SCREE_DATA_TEXT_BYTE_STREAM_H

#include "comm/comm.h"
#include "core/pool.h"

#include <zlib.h>

typedef struct {
    const char *path;
    gzFile file;
    struct Inflater *ahead; /* NULL unless another thread has the file */
    const Comm *comm;       /* if set, a request to stop fails the next read */
} ByteStream;

/* The stream must stay in place until the pool is released. */
bool byte_stream_open(ByteStream *stream, const char *path, const Comm *comm, Pool *pool,
                      Error *error);
/* Gives fewer than `size` bytes only at the end. */
bool byte_stream_read(ByteStream *stream, void *bytes, size_t size, size_t *got, Error *error);
void byte_stream_restart(ByteStream *stream, size_t offset);
/* Has another thread inflate the rest of a gzipped file ahead of the reads. No restart may follow.
 */
void byte_stream_read_ahead(ByteStream *stream, Pool *pool);

#endif
