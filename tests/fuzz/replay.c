/* Stands in for libFuzzer: runs a target once on each named file. */
#include "fuzz.h"

int main(int count, char **paths) {
    static uint8_t data[1 << 20];
    insist(count > 1);
    for (int i = 1; i < count; i++) {
        FILE *file = fopen(paths[i], "rb");
        insist(file);
        size_t size = fread(data, 1, sizeof data, file);
        fclose(file);
        fprintf(stderr, "%s\n", paths[i]);
        LLVMFuzzerTestOneInput(data, size);
    }
    return 0;
}
