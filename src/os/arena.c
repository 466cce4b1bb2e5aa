#include "os/arena.h"

#include <string.h>

#include "base/numbers.h"
#include "os/pages.h"

#define ALIGNMENT 16
#define SMALLEST_CHUNK (256 * KIB)
#define LARGEST_SHARED_CHUNK (16 * MIB)
#define HUGE_PAGES_FROM (64 * MIB)

struct ArenaChunk {
    ArenaChunk *next;
    size_t size;
};

static bool add_chunk(Arena *arena, size_t room) {
    size_t needed = round_up(room + sizeof(ArenaChunk), SMALLEST_CHUNK);
    size_t size = MAX(needed, MIN(arena->mapped, LARGEST_SHARED_CHUNK));
    ArenaChunk *chunk = pages_map(size);
    if (chunk == NULL && size > needed) {
        size = needed;
        chunk = pages_map(size);
    }
    if (chunk == NULL) {
        return false;
    }
    // A huge page is committed whole, and many an array is only begun, so each must be a small
    // share.
    if (arena->mapped + size >= HUGE_PAGES_FROM) {
        pages_prefer_huge(chunk, size);
    }
    *chunk = (ArenaChunk){.next = arena->chunks, .size = size};
    arena->chunks = chunk;
    arena->mapped += size;
    arena_lend(arena, chunk + 1, size - sizeof *chunk);
    return true;
}

void *arena_take(Arena *arena, size_t count, size_t item_size) {
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > PTRDIFF_MAX) {
        arena->exhausted = true;
        return NULL;
    }
    size = round_up(MAX(size, 1), ALIGNMENT);
    if (size > (size_t)(arena->end - arena->next) && !add_chunk(arena, size)) {
        arena->exhausted = true;
        return NULL;
    }
    void *memory = arena->next;
    arena->next += size;
    return memory;
}

void *arena_grow(Arena *arena, void *items, size_t *capacity, size_t needed, size_t item_size) {
    if (items != NULL && needed <= *capacity) {
        return items;
    }
    size_t larger = MAX(MAX(needed, 2 * *capacity), 16);
    void *moved = arena_take(arena, larger, item_size);
    if (moved == NULL) {
        return NULL;
    }
    if (items != NULL) {
        memcpy(moved, items, *capacity * item_size);
    }
    *capacity = larger;
    return moved;
}

void arena_lend(Arena *arena, void *memory, size_t size) {
    arena->next = memory;
    arena->end = arena->next + size;
}

void arena_each_mapping(const Arena *arena, void (*visit)(void *start, size_t size, void *context),
                        void *context) {
    for (ArenaChunk *chunk = arena->chunks; chunk != NULL; chunk = chunk->next) {
        visit(chunk, chunk->size, context);
    }
}

void arena_release(Arena *arena) {
    while (arena->chunks != NULL) {
        ArenaChunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        pages_unmap(chunk, chunk->size);
    }
    *arena = (Arena){0};
}
