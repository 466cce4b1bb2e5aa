#include "extended_calls.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "core/errors.h"
#include "core/failing.h"
#include "heap/hash.h"
#include "process/operators.h"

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

// The C++ runtime's operators call the new handler and throw. They come back to Puddle for each
// further attempt.
void *extended_fail_new(Shape shape, bool is_nothrow) {
    typedef void *New(size_t size, size_t alignment);
    static Operator forms[2][2] = {
        {{.name = "_Znwm"}, {.name = "_ZnwmRKSt9nothrow_t"}},
        {{.name = "_ZnwmSt11align_val_t"}, {.name = "_ZnwmSt11align_val_tRKSt9nothrow_t"}}};
    New *theirs = (New *)operators_without_puddle(&forms[needs_aligning(shape)][is_nothrow], 0);
    if (theirs == NULL && !is_nothrow) {
        abort(); // there is no C++ runtime to throw with
    }
    if (theirs == NULL) {
        return NULL;
    }
    failing_expect_repeat();
    void *block = theirs(shape.size, shape.alignment);
    if (block != NULL && is_nothrow) {
        errors_allow_mismatches(); // it came by operator new, and will go by the allocator's free
    }
    return block;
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
