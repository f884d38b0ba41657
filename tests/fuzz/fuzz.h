/* What the fuzz targets share. They write their files in the current folder. */
#ifndef SCREE_TESTS_FUZZ_H
#define SCREE_TESTS_FUZZ_H

#include "core/text.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
/* Absent where inputs are only replayed. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

#define insist(condition)                                                       \
    do {                                                                        \
        if (!(condition)) {                                                     \
            fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                            \
        }                                                                       \
    } while (0)

/* A call either succeeds or says why not. */
#define insist_explained(succeeded, error) insist(!(succeeded) == ((error)->message[0] != '\0'))

static inline void write_file(const char *path, const void *data, size_t size) {
    FILE *file = fopen(path, "wb");
    insist(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

/* The input's lines, up to its first zero byte. */
static inline TextList input_lines(const uint8_t *data, size_t size, Pool *pool) {
    return text_split(pool, pool_format(pool, "%.*s", (int)size, size ? (const char *)data : ""),
                      '\n');
}

#endif
