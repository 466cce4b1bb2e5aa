// For fuzzers that build a structure out of their input, since random bytes would be turned away
// at the door. Past its end an input reads as zeros.
#pragma once

#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *next;
    const uint8_t *end;
} Input;

static inline uint8_t take(Input *input) {
    return input->next < input->end ? *input->next++ : 0;
}

static inline size_t take_pair(Input *input) {
    size_t low = take(input);
    return low | (size_t)take(input) << 8;
}

// One input byte makes each 32-bit word, so that small indexes and extreme figures are both common.
static inline void fill(Input *input, void *rows, size_t count, size_t row_size) {
    size_t unit = row_size == 1 ? 1 : sizeof(int32_t);
    for (size_t at = 0; at < count * row_size; at += unit) {
        int32_t word = take(input);
        word = word < 128 ? word : word - 256;
        memcpy((char *)rows + at, &word, unit);
    }
}
