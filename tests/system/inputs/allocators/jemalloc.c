// Mixes jemalloc's own calls with the standard ones.
#include <jemalloc/jemalloc.h>

#include "checks.h"

static void mixed(void) {
    char *block = malloc(100);
    memset(block, 1, nallocx(100, 0));
    size_t size = xallocx(block, 100, 64, 0);
    assert(size >= 100 && size == sallocx(block, 0));
    memset(block, 1, size);
    block = rallocx(block, 5000, MALLOCX_ZERO);
    assert(holds(block, 0, size, 1) && holds(block, size, 5000, 0));
    block = rallocx(block, 9000, MALLOCX_ALIGN(4096) | MALLOCX_ZERO);
    assert(is_aligned(block, 4096) && holds(block, 0, size, 1) && holds(block, size, 9000, 0));
    free(block);
    block = mallocx(100, MALLOCX_ALIGN(256) | MALLOCX_ZERO | MALLOCX_TCACHE_NONE);
    assert(is_aligned(block, 256) && holds(block, 0, 100, 0));
    dallocx(realloc(block, 5000), 0);
    sdallocx(malloc(100), 100, 0);
    assert(mallocx(SIZE_MAX / 2, 0) == NULL);

    unsigned arena;
    size = sizeof arena;
    block = malloc(10);
    assert(mallctl("arenas.lookup", &arena, &size, &block, sizeof block) == 0);
    free(block);
}

static void own_heap(void) {
    unsigned arena, found;
    size_t size = sizeof arena;
    assert(mallctl("arenas.create", &arena, &size, NULL, 0) == 0);
    int flags = MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE;
    char *block = rallocx(mallocx(100, flags), 200, flags);
    assert(mallctl("arenas.lookup", &found, &size, &block, sizeof block) == 0 && found == arena);
    assert(xallocx(block, 200, 0, flags) >= 200 && malloc_usable_size(block) >= 200);
    sdallocx(block, 200, flags);
    free(realloc(mallocx(100, flags), 100000));
    LOSE(mallocx(100, flags));
    char command[64];
    snprintf(command, sizeof command, "arena.%u.reset", arena);
    assert(mallctl("thread.tcache.flush", NULL, NULL, NULL, 0) == 0);
    assert(mallctl(command, NULL, NULL, NULL, 0) == 0);
}

static void leak(void) {
    LOSE(mallocx(1000, 0));
    LOSE(rallocx(malloc(1), 234, MALLOCX_ALIGN(64)));
}

static void misuse(void) {
    void *block = mallocx(10, 0);
    dallocx(block, 0);
    sdallocx(block, 10, 0);
    free(&block);
}

MAIN(CASE(mixed), CASE(own_heap), CASE(leak), CASE(misuse))
