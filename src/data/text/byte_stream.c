#include "data/text/byte_stream.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static void close_stream(void *owner) {
    ByteStream *stream = owner;
    if (stream->ahead.running)
        pthread_join(stream->ahead.thread, NULL);
    gzclose(stream->file);
}

static void *inflate_ahead(void *owner) {
    ByteStream *stream = owner;
    stream->ahead.got = gzfread(stream->ahead.bytes, 1, stream->ahead.wanted, stream->file);
    return NULL;
}

void byte_stream_read_ahead(ByteStream *stream, void *room, size_t size) {
    stream->ahead.bytes = room;
    stream->ahead.wanted = size;
    stream->ahead.running = !gzdirect(stream->file) &&
                            pthread_create(&stream->ahead.thread, NULL, inflate_ahead, stream) == 0;
}

bool byte_stream_open(ByteStream *stream, const char *path, Pool *pool, Error *error) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(error, "%s: this is %s", path,
                    S_ISDIR(status.st_mode) ? "a folder; name a file in it"
                                            : "a pipe or device, which cannot be read twice; "
                                              "save it to a file");
    *stream = (ByteStream){.path = path, .file = gzopen(path, "rbe")};
    if (!stream->file)
        return fail(error, "%s: %s; check the path", path, strerror(errno));
    gzbuffer(stream->file, 1 << 16);
    return pool_defer(pool, close_stream, stream) || pool_ok(pool, error);
}

bool byte_stream_read(ByteStream *stream, void *bytes, size_t size, size_t *got, Error *error) {
    if (stream->ahead.running) {
        pthread_join(stream->ahead.thread, NULL);
        stream->ahead.running = false;
        *got = stream->ahead.got;
        memcpy(bytes, stream->ahead.bytes, *got);
    } else {
        *got = gzfread(bytes, 1, size, stream->file);
    }
    int status;
    gzerror(stream->file, &status);
    if (status == Z_OK)
        return true;
    const char *cause = status == Z_ERRNO       ? strerror(errno)
                        : status == Z_BUF_ERROR ? "the compressed data is cut short"
                                                : "the compressed data is damaged";
    return fail(error, "%s: near byte %lld: %s; copy the file again", stream->path,
                (long long)gzoffset(stream->file), cause);
}

void byte_stream_restart(ByteStream *stream, size_t offset) {
    gzrewind(stream->file);
    gzseek(stream->file, (z_off_t)offset, SEEK_SET);
}
