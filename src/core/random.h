/* Counter-based random numbers: a draw is a pure function of a key and an index, so it is the
 * same on any rank and needs no saved state. The mixer is SplitMix64's (Steele et al., 2014). */
#ifndef SCREE_CORE_RANDOM_H
#define SCREE_CORE_RANDOM_H

#include <stdint.h>

/* Also derives a sub-key: random_bits(key, epoch) keys one epoch's draws. */
static inline uint64_t random_bits(uint64_t key, uint64_t index) {
    uint64_t bits = key + (index + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* In the open interval (0, 1). */
static inline double random_uniform(uint64_t key, uint64_t index) {
    return ((double)(random_bits(key, index) >> 12) + 0.5) * 0x1p-52;
}

/* The key of one use of the user's seed, such as "batches" or "init". */
uint64_t random_key(int64_t seed, const char *purpose);
double random_normal(uint64_t key, uint64_t index);
/* Item `index` of a keyed shuffle of 0 .. count - 1, in constant time and memory. */
uint64_t random_permute(uint64_t key, uint64_t count, uint64_t index);

#endif
