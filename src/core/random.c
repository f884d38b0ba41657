#include "core/random.h"

#include <math.h>

uint64_t random_key(int64_t seed, const char *purpose) {
    uint64_t key = random_bits(0, (uint64_t)seed);
    for (; *purpose; purpose++)
        key = random_bits(key, (unsigned char)*purpose);
    return key;
}

/* Box and Muller's transform. */
double random_normal(uint64_t key, uint64_t index) {
    double radius = sqrt(-2 * log(random_uniform(key, 2 * index)));
    return radius * cos(2 * M_PI * random_uniform(key, 2 * index + 1));
}

/* Each round is a bijection on the enclosing power of two; walking its cycle stays in range. */
uint64_t random_permute(uint64_t key, uint64_t count, uint64_t index) {
    if (count < 2)
        return 0;
    int bits = 64 - __builtin_clzll(count - 1), shift = (bits + 1) / 2;
    uint64_t mask = UINT64_MAX >> (64 - bits);
    do {
        for (int round = 0; round < 4; round++) {
            index = ((index + (key >> (16 * round))) * 0x9e3779b97f4a7c15U) & mask;
            index ^= index >> shift;
        }
    } while (index >= count);
    return index;
}
