// Mixes tcmalloc's own calls with the standard ones.
#include <gperftools/malloc_extension.h>
#include <gperftools/nallocx.h>
#include <gperftools/tcmalloc.h>

#include "checks.h"

static void mixed() {
    MallocExtension *extension = MallocExtension::instance();
    void *block = malloc(100);
    memset(block, 1, nallocx(100, 0));
    memset(block, 1, extension->GetEstimatedAllocatedSize(100));
    assert(tc_malloc_size(block) >= 100 && extension->GetAllocatedSize(block) >= 100);
    assert(extension->GetOwnership(block) == MallocExtension::kOwned);
    assert(extension->GetOwnership(&block) == MallocExtension::kNotOwned);
    block = tc_realloc(block, 5000);
    assert(holds(block, 0, 100, 1));
    tc_free_sized(block, 5000);
    free(realloc(tc_malloc(10), 100));
    free(tc_calloc(3, 4));
    free(tc_memalign(512, 4));
    tc_free(strdup("from libc"));
    tc_deletearray_sized(tc_newarray(10), 10);
    block = tc_new_aligned(10, std::align_val_t{256});
    assert(is_aligned(block, 256));
    tc_delete_aligned(block, std::align_val_t{256});

    static volatile size_t huge = SIZE_MAX - 4096;
    assert(tc_new_nothrow(huge, std::nothrow) == nullptr);
    for (void *(*make)(size_t) : {tc_new, static_cast<void *(*)(size_t)>(operator new)}) {
        try {
            assert(make(huge) && false);
        } catch (const std::bad_alloc &) {
        }
    }

    static char statistics[10000];
    extension->GetStats(statistics, sizeof statistics);
    extension->ReleaseFreeMemory();
    assert(statistics[0] != '\0');
}

static void leak() {
    LOSE(tc_malloc(1000));
    LOSE(tc_new(234));
}

static void misuse() {
    void *block = tc_malloc(10);
    tc_free(block);
    tc_free_sized(block, 10);
    free(&block);
}

MAIN(CASE(mixed), CASE(leak), CASE(misuse))
