// Scratch memory for code that may not call malloc: taken piece by piece, released all at once.
// It comes straight from the system, takes no lock, and so is safe in a signal handler.
#pragma once

#include <stddef.h>

typedef struct ArenaChunk ArenaChunk;

// A zeroed Arena is ready for use.
typedef struct {
    char *next;
    char *end;
    ArenaChunk *chunks;
    size_t mapped;
    bool exhausted; // some request has failed, so whatever was built here may lack parts
} Arena;

// Returns zeroed memory aligned to 16, or NULL.
void *arena_take(Arena *arena, size_t count, size_t item_size);

// Makes room for `needed` items in an array that has `*capacity`, at least doubling it. Returns the
// array, perhaps moved and with a zeroed tail, or NULL with the old one intact.
void *arena_grow(Arena *arena, void *items, size_t *capacity, size_t needed, size_t item_size);

// Gives the arena zeroed memory that was set aside, to use before it asks the system.
void arena_lend(Arena *arena, void *memory, size_t size);

// Calls `visit` for each mapping that the arena made.
void arena_each_mapping(const Arena *arena, void (*visit)(void *start, size_t size, void *context),
                        void *context);

void arena_release(Arena *arena);
