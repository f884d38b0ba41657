/* IDX files. The first byte is the length of the labels, which come before the images. */
#include "core/sizes.h"
#include "data/convert.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    size_t length = size_min(data[0], size - 1);
    write_file("labels", data + 1, length);
    write_file("images", data + 1 + length, size - 1 - length);
    Pool pool = {0};
    Error error = {0};
    Settings settings = settings_empty();
    Context context = {.pool = &pool, .settings = &settings, .threads = 1};
    TextList inputs = text_split(&pool, length ? "images,labels" : "images", ',');
    insist_explained(convert_files(&context, inputs, "output.h5", &error), &error);
    insist(strstr(error.message, "output.h5") != error.message); /* it is never to blame */
    pool_release(&pool);
    return 0;
}
