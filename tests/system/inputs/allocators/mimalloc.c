// Mixes mimalloc's own calls with the standard ones.
#include <malloc.h>
#include <mimalloc.h>

#include "checks.h"

static void mixed(void) {
    char *block = malloc(100);
    memset(block, 1, mi_good_size(100));
    assert(mi_usable_size(block) >= 100 && mi_expand(block, 50) == block);
    assert(mi_check_owned(block) && mi_is_in_heap_region(block) && !mi_check_owned(&block));
    assert(mi_heap_contains_block(mi_heap_get_default(), block));
    block = reallocarray(mi_reallocf(block, 200), 30, 10);
    assert(mi_reallocarr(&block, 40, 10) == 0 && mi_reallocn(block, SIZE_MAX / 2, 4) == NULL);
    block = mi_realloc_aligned(mi_realloc_aligned_at(block, 4000, 1024, 0), 5000, 1024);
    assert(is_aligned(block, 1024) && holds(block, 0, 100, 1));
    block = mi_realloc_aligned_at(block, 6000, 64, 8);
    assert(is_aligned(block + 8, 64) && holds(block, 0, 100, 1));
    free(block);

    block = mi_recalloc(memset(mi_zalloc(100), 1, 100), 50, 100);
    assert(holds(block, 0, 100, 1) && holds(block, 100, 5000, 0));
    block = mi_realloc(block, 0);
    assert(block != NULL);
    mi_cfree(block);
    mi_cfree(&block);
    block = mi_calloc_aligned(10, 10, 256);
    assert(is_aligned(block, 256) && holds(block, 0, 100, 0));
    mi_free_size_aligned(block, 100, 256);
    assert(mi_malloc_aligned(10, 48) == NULL);
    free(realloc(mi_strdup("text"), 100));
    mi_free(mi_new_realloc(mi_new_n(3, 4), 100));
    mi_free(strdup("from libc"));
}

static void own_heap(void) {
    mi_heap_t *heap = mi_heap_new();
    char *block = mi_heap_realloc(heap, mi_heap_strdup(heap, "text"), 5000);
    assert(mi_heap_contains_block(heap, block) && malloc_usable_size(block) >= 5000);
    block = realloc(mi_realloc(block, 20000), 100000);
    assert(strcmp(block, "text") == 0);
    free(block);
    mi_free(mi_heap_malloc(heap, 10));
    mi_free(mi_heap_realloc(heap, malloc(10), 20));
    LOSE(mi_heap_zalloc(heap, 100));
    mi_heap_destroy(heap);
}

static void leak(void) {
    LOSE(mi_malloc(1000));
    LOSE(mi_zalloc_aligned(234, 64));
}

static void misuse(void) {
    void *block = mi_malloc(10);
    mi_free(block);
    mi_free_size(block, 10);
    free(&block);
}

MAIN(CASE(mixed), CASE(own_heap), CASE(leak), CASE(misuse))
