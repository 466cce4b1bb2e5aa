// What the programs for each allocator share.
#pragma once

#include <stdbool.h>

#include "host/steps.h"

STEP bool is_aligned(const void *block, size_t alignment) {
    return block != NULL && (uintptr_t)block % alignment == 0;
}

STEP bool holds(const void *block, size_t from, size_t to, char byte) {
    while (from < to && ((const char *)block)[from] == byte)
        from++;
    return from >= to;
}

// Makes a block by the given expression, and drops it.
#define LOSE(expression)                                                                           \
    do {                                                                                           \
        void *volatile dropped = (expression);                                                     \
        assert(dropped != NULL);                                                                   \
        dropped = NULL;                                                                            \
        wipe_dead_stack();                                                                         \
    } while (0)
