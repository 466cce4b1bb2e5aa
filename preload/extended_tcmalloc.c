// The own calls of gperftools' tcmalloc, on Puddle's heap.
#include <malloc.h>
#include <stdlib.h>

#include "core/core.h"
#include "core/failing.h"
#include "extended_calls.h"
#include "trace/exports.h"

#define OWNED 1 // MallocExtension::kOwned

static void *(*their_tc_malloc)(size_t size);
static void (*their_register)(void *extension);
static int (*their_ownership)(void *extension, const void *block);

// tcmalloc's constructor calls this to make tcmalloc set up the tables that its statistics read.
static void *our_tc_malloc(size_t size) {
    static bool is_set_up;
    if (!LOAD_RELAXED(is_set_up)) {
        STORE_RELAXED(is_set_up, true);
        free(their_tc_malloc(1));
    }
    return malloc(size);
}

// tcmalloc drops its first MallocExtension here on purpose, and tells only its own leak checker.
static void register_extension(void *extension) {
    void *(*instance)(void) = exports_next("_ZN15MallocExtension8instanceEv");
    if (instance != NULL) {
        core_ignore(instance());
    }
    their_register(extension);
}

// These three are virtual functions of the MallocExtension, which its C interface calls too.
static size_t allocated_size(void *, void *block) {
    return malloc_usable_size(block);
}

static size_t estimated_size(void *, size_t size) {
    return extended_real_size(size);
}

static int ownership(void *extension, const void *block) {
    return extended_is_ours(block) ? OWNED : their_ownership(extension, block);
}

// A program may build its own operators on these, so they must not lead back to operator new. What
// Puddle cannot meet is left to tcmalloc, which calls the new handler and throws.
#define NEW(name, boundary, is_nothrow)                                                            \
    static void *(*their_##name)(size_t, size_t, size_t);                                          \
    static void *our_##name(size_t size, size_t second, size_t third) {                            \
        Shape shape = {.size = size, .alignment = (boundary)};                                     \
        void *block = extended_allocate(shape);                                                    \
        return block != NULL   ? block                                                             \
               : failing_is_on ? extended_fail_new(shape, is_nothrow)                              \
                               : their_##name(size, second, third);                                \
    }

NEW(tc_new, 0, false)
NEW(tc_new_nothrow, 0, true)
NEW(tc_new_aligned, second, false)
NEW(tc_new_aligned_nothrow, second, true)
NEW(tc_newarray, 0, false)
NEW(tc_newarray_nothrow, 0, true)
NEW(tc_newarray_aligned, second, false)
NEW(tc_newarray_aligned_nothrow, second, true)

#define FORMS_OF_NEW(stem)                                                                         \
    WRAPPED(stem), WRAPPED(stem##_nothrow), WRAPPED(stem##_aligned), WRAPPED(stem##_aligned_nothrow)
#define FORMS_OF_DELETE(stem)                                                                      \
    SAME_AS(stem, free), SAME_AS(stem##_nothrow, free), SAME_AS(stem##_sized, free),               \
        SAME_AS(stem##_aligned, free), SAME_AS(stem##_aligned_nothrow, free),                      \
        SAME_AS(stem##_sized_aligned, free)

static const Redirection CALLS[] = {
    WRAPPED(tc_malloc),
    SAME_AS(tc_malloc_skip_new_handler, malloc),
    SAME_AS(tc_calloc, calloc),
    SAME_AS(tc_realloc, realloc),
    SAME_AS(tc_memalign, memalign),
    SAME_AS(tc_posix_memalign, posix_memalign),
    SAME_AS(tc_valloc, valloc),
    SAME_AS(tc_pvalloc, pvalloc),
    SAME_AS(tc_free, free),
    SAME_AS(tc_cfree, free),
    SAME_AS(tc_free_sized, free),
    SAME_AS(tc_malloc_size, malloc_usable_size),
    SAME_AS(malloc_size, malloc_usable_size),
    SAME_AS(tc_nallocx, extended_real_size),
    SAME_AS(nallocx, extended_real_size),
    FORMS_OF_NEW(tc_new),
    FORMS_OF_NEW(tc_newarray),
    FORMS_OF_DELETE(tc_delete),
    FORMS_OF_DELETE(tc_deletearray),
    SAME_AS(_ZN22TCMallocImplementation16GetAllocatedSizeEPKv, allocated_size),
    SAME_AS(_ZN22TCMallocImplementation25GetEstimatedAllocatedSizeEm, estimated_size),
    {"_ZN15MallocExtension8RegisterEPS_", (void *)register_extension, (void **)&their_register},
    {"_ZN22TCMallocImplementation12GetOwnershipEPKv", (void *)ownership, (void **)&their_ownership},
};

const ExtendedCalls TCMALLOC = {.telltale = "tc_malloc",
                                .release = "tc_free",
                                .resize = "tc_realloc",
                                .size = "tc_malloc_size",
                                .calls = {CALLS, COUNT_OF(CALLS)}};
