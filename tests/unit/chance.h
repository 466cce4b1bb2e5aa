// Seeded random numbers for tests.
#pragma once

#include <stdlib.h>

// Each thread starts from the same seed, unless it sets another.
static thread_local unsigned random_seed = 1;

static inline size_t random_below(size_t limit) {
    return (size_t)rand_r(&random_seed) % limit;
}

// Spread evenly over the powers of two, from 0 to 2^`log2_limit`.
static inline size_t random_size(unsigned log2_limit) {
    return random_below(((size_t)2 << random_below(log2_limit)) + 1);
}
