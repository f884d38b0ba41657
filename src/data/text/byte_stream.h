/* The bytes of a file, gzipped or not. */
#ifndef SCREE_DATA_TEXT_BYTE_STREAM_H
#define SCREE_DATA_TEXT_BYTE_STREAM_H

#include "core/pool.h"

#include <pthread.h>
#include <zlib.h>

typedef struct {
    const char *path;
    gzFile file;
    struct {
        void *bytes;
        size_t wanted, got;
        pthread_t thread;
        bool running;
    } ahead;
} ByteStream;

/* The stream must stay in place until the pool is released. */
bool byte_stream_open(ByteStream *stream, const char *path, Pool *pool, Error *error);
/* Gives fewer than `size` bytes only at the end. */
bool byte_stream_read(ByteStream *stream, void *bytes, size_t size, size_t *got, Error *error);
/* Inflates on another thread, into `room`, what the next read will ask for: exactly `size` bytes.
 */
void byte_stream_read_ahead(ByteStream *stream, void *room, size_t size);
void byte_stream_restart(ByteStream *stream, size_t offset);

#endif
