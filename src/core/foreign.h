// Blocks of an allocator that Puddle has displaced, which can still make some on special request.
// The program may hand them to free, realloc and malloc_usable_size like any other.
#pragma once

#include <stddef.h>

#include "core/errors.h"

typedef struct {
    void (*release)(void *block);
    void *(*resize)(void *block, size_t size);
    size_t (*size)(const void *block);
} ForeignHeap;

// All NULL unless there is such an allocator. Set once, at start-up.
extern INTERNAL ForeignHeap foreign_heap;

// A pointer that Puddle can tell to be bad is not foreign, and is reported as usual.
FAST_PATH bool is_foreign(const void *pointer) {
    return UNLIKELY(foreign_heap.release != NULL) && !errors_can_explain(pointer);
}
