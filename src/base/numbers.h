// Small arithmetic: sizes, rounding and hashing.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> // MIN and MAX

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define MICROSECOND ((uint64_t)1000)
#define MILLISECOND ((uint64_t)1000000)
#define SECOND ((uint64_t)1000000000)

static inline bool is_power_of_two(size_t value) {
    return value != 0 && (value & (value - 1)) == 0;
}

// `unit` is a power of two.
static inline size_t round_down(size_t value, size_t unit) {
    return value & ~(unit - 1);
}

static inline size_t round_up(size_t value, size_t unit) {
    return round_down(value + unit - 1, unit);
}

// `value` is not zero.
static inline unsigned floor_log2(uint64_t value) {
    return 63U - (unsigned)__builtin_clzll(value);
}

// Folds `value` into a running hash. The high bits of the result are the well-mixed ones.
static inline uint64_t hash_step(uint64_t hash, uint64_t value) {
    return (((hash << 23) | (hash >> 41)) ^ value) * 0x9E3779B97F4A7C15ULL;
}

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        hash = hash_step(hash, ((const unsigned char *)bytes)[i]);
    }
    return hash;
}

static inline uint64_t hash_text(uint64_t hash, const char *text) {
    for (; *text != '\0'; text++) {
        hash = hash_step(hash, (unsigned char)*text);
    }
    return hash_step(hash, 0);
}
