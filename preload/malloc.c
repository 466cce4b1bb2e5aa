// The malloc family: its argument rules and errno, as glibc has them.
#include <errno.h>
#include <gnu/libc-version.h>
#include <malloc.h>
#include <stdlib.h>

#include "base/parse.h"
#include "core/core.h"
#include "core/odd_calls.h"
#include "core/presets.h"
#include "core/resize.h"
#include "interpose.h"
#include "os/residue.h"
#include "process/other_allocators.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

static void *fail(int error) {
    errno = error;
    return NULL;
}

// The odd cases are functions of their own, so that the usual ones need no frame.
SLOW_PATH static void *refuse_count(size_t count, size_t item_size, Call call, uintptr_t pc,
                                    uintptr_t sp, uintptr_t fp) {
    odd_call_note(ODD_OVERFLOWING_COUNT, call, item_size, count, &(Caller){pc, sp, fp});
    return fail(ENOMEM);
}

SLOW_PATH static void *resize_to_zero(void *pointer, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    {
        Caller caller = {pc, sp, fp};
        odd_call_note(ODD_REALLOC_TO_ZERO, CALL_REALLOC, 0, 0, &caller);
        release_block(pointer, &(Claim){CALL_REALLOC, ANY_SIZE, 0}, caller);
    }
    return residue_wipe_own_frame(NULL);
}

EXPORT void *malloc(size_t size) {
    return ALLOCATE(size, CALL_MALLOC);
}

EXPORT void free(void *pointer) {
    RELEASE(pointer, CALL_FREE);
}

EXPORTED(void free_sized(void *pointer, size_t size)) {
    RELEASE_SIZED(pointer, size, CALL_FREE);
}

EXPORTED(void free_aligned_sized(void *pointer, size_t alignment, size_t size)) {
    RELEASE_ALIGNED(pointer, size, alignment, CALL_FREE);
}

EXPORT void *calloc(size_t count, size_t item_size) {
    size_t size;
    other_allocators_note_calloc((uintptr_t)__builtin_return_address(0));
    if (__builtin_mul_overflow(count, item_size, &size)) {
        return refuse_count(count, item_size, CALL_CALLOC, CALLER.pc, CALLER.sp, CALLER.fp);
    }
    return ALLOCATE(size, CALL_CALLOC);
}

EXPORT void *realloc(void *pointer, size_t size) {
    if (pointer == NULL) {
        return ALLOCATE(size, CALL_REALLOC);
    }
    if (size == 0) {
        return resize_to_zero(pointer, CALLER.pc, CALLER.sp, CALLER.fp);
    }
    return resize_block(pointer, size, CALLER);
}

// As in libc, the call of realloc goes to the program's own if it has one.
EXPORT void *reallocarray(void *pointer, size_t count, size_t item_size) {
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size)) {
        return refuse_count(count, item_size, CALL_REALLOC, CALLER.pc, CALLER.sp, CALLER.fp);
    }
    return realloc(pointer, size);
}

EXPORT size_t malloc_usable_size(void *pointer) {
    return pointer != NULL ? core_usable_size(pointer) : 0;
}

FAST_PATH void *allocate_aligned(size_t alignment, size_t size, Call call, Caller caller) {
    if (alignment > SIZE_MAX / 2 + 1) {
        return fail(EINVAL);
    }
    alignment = whole_alignment(alignment);
    Request request = {.call = call, .size = size, .alignment = alignment};
    void *block;
    return fast_mode_allocate(&request, &block)
               ? block
               : preset_allocate_aligned(size, alignment, call, caller.pc, caller.sp, caller.fp);
}

EXPORT void *memalign(size_t alignment, size_t size) {
    odd_call_check_alignment(alignment, size, CALL_MEMALIGN, CALLER);
    return allocate_aligned(alignment, size, CALL_MEMALIGN, CALLER);
}

static bool libc_refuses_odd_alignments(void) {
    const char *version = gnu_get_libc_version();
    uint64_t major = parse_field(&version, 10);
    return major > 2 || parse_field(&version, 10) >= 38;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    odd_call_check_alignment(alignment, size, CALL_ALIGNED_ALLOC, CALLER);
    if (!is_power_of_two(alignment) && libc_refuses_odd_alignments()) {
        return fail(EINVAL);
    }
    return allocate_aligned(alignment, size, CALL_ALIGNED_ALLOC, CALLER);
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size) {
    if (!is_power_of_two(alignment) || alignment < sizeof(void *)) {
        odd_call_note(ODD_BAD_ALIGNMENT, CALL_POSIX_MEMALIGN, size, alignment, &CALLER);
        return EINVAL;
    }
    void *block = allocate_aligned(alignment, size, CALL_POSIX_MEMALIGN, CALLER);
    if (block == NULL) {
        return ENOMEM;
    }
    *result = block;
    residue_wipe_own_frame(NULL);
    return 0;
}

EXPORT void *valloc(size_t size) {
    return allocate_aligned(page_size(), size, CALL_VALLOC, CALLER);
}

EXPORT void *pvalloc(size_t size) {
    size_t rounded = round_up(size, page_size());
    return allocate_aligned(page_size(), MAX(rounded, size), CALL_PVALLOC, CALLER);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

EXPORT_ALIAS(cfree, free);
EXPORT_ALIAS(__libc_malloc, malloc);
EXPORT_ALIAS(__libc_calloc, calloc);
EXPORT_ALIAS(__libc_realloc, realloc);
EXPORT_ALIAS(__libc_free, free);
EXPORT_ALIAS(__libc_memalign, memalign);
EXPORT_ALIAS(__libc_valloc, valloc);
EXPORT_ALIAS(__libc_pvalloc, pvalloc);
