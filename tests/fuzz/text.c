/* Text tables and LIBSVM. The first line is an option, as "header 2", and the rest is the file. */
#include "data/convert.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *line_end = size ? memchr(data, '\n', size) : NULL;
    if (!line_end)
        return 0;
    size_t length = (size_t)(line_end - data);
    write_file("input", line_end + 1, size - length - 1);
    Pool pool = {0};
    Error error = {0};
    Settings settings = settings_empty();
    TextList words = text_split(&pool, input_lines(data, length, &pool).items[0], ' ');
    if (words.count == 2)
        settings_set(&settings, &pool, words.items[0], words.items[1], &(Error){0});
    Context context = {.pool = &pool, .settings = &settings, .threads = 1};
    json_t *summary = convert_files(&context, text_split(&pool, "input", ','), "output.h5", &error);
    insist_explained(summary, &error);
    insist(strstr(error.message, "output.h5") != error.message); /* it is never to blame */
    pool_release(&pool);
    return 0;
}
