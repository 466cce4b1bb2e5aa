#include "extended_calls.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "heap/hash.h"

static bool needs_aligning(Shape shape) {
    return shape.alignment > alignof(max_align_t);
}

bool extended_is_ours(const void *block) {
    return block != NULL && hash_find((uintptr_t)block, NULL) != NULL;
}

void *extended_allocate(Shape shape) {
    if (!needs_aligning(shape)) {
        // NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): a size of 0 gives a block
        return shape.is_zeroed ? calloc(1, shape.size) : malloc(shape.size);
    }
    void *block = memalign(shape.alignment, shape.size);
    return block != NULL && shape.is_zeroed ? memset(block, 0, shape.size) : block;
}

void *extended_move(void *old, void *block, size_t size) {
    if (block != NULL && old != NULL) {
        size_t old_size = malloc_usable_size(old);
        memcpy(block, old, MIN(old_size, size));
        free(old);
    }
    return block;
}

void *extended_resize(void *block, Shape shape) {
    if (block == NULL || shape.size == 0 || needs_aligning(shape)) {
        return extended_move(block, extended_allocate(shape), shape.size);
    }
    size_t old_size = shape.is_zeroed ? malloc_usable_size(block) : shape.size;
    char *resized = realloc(block, shape.size);
    if (resized != NULL && shape.size > old_size) {
        memset(resized + old_size, 0, shape.size - old_size);
    }
    return resized;
}

size_t extended_real_size(size_t size) {
    return size;
}
