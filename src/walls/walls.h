// Walls and fills of a slot. A slot is laid out as
//
//     | block: `size` bytes | slack | gap: WALL_GAP bytes | next slot's block ...
//     |<------- capacity --------->|
//
// The rear wall is the slack and the gap; the gap is also the next block's front wall. Gaps are
// painted once, when a slot is carved, so that reusing a slot never erases a neighbour's evidence.
// A free slot holds PATTERN_FREED over its whole capacity, which is a multiple of a chunk.
#pragma once

#include "base/compiler.h"
#include "walls/patterns.h"

#define WALL_GAP sizeof(Chunk)

// Up to this capacity the slack is less than one chunk, unless the block was given room to grow,
// and the routines below beat a call to libc.
#define WALL_CHUNKED_CAPACITY 496

// Read at offset n, it is a chunk whose last n bytes are ones and the rest zeros.
extern INTERNAL const unsigned char wall_mask_source[2 * sizeof(Chunk)];

// Selects the bytes of a slot's last chunk that are slack.
FAST_PATH Chunk wall_slack_mask(size_t slack) {
    Chunk mask;
    __builtin_memcpy(&mask, wall_mask_source + slack, sizeof mask);
    return mask;
}

// The routines below take a slot of at least one chunk, with at most one chunk of slack.

FAST_PATH bool wall_fill_is_intact(const char *block, size_t capacity) {
    Chunk difference = {0};
    for (size_t at = 0; at < capacity; at += sizeof(Chunk)) {
        difference |= *(const Chunk *)(block + at) ^ CHUNK_OF(PATTERN_FREED);
    }
    return chunk_is_zero(difference);
}

FAST_PATH void wall_paint_chunks(char *block, size_t capacity, Chunk fill) {
    for (size_t at = 0; at < capacity; at += sizeof(Chunk)) {
        *(Chunk *)(block + at) = fill;
        __asm__(""); // or the compiler makes it a call to memset
    }
}

FAST_PATH void wall_paint_slack(char *block, size_t capacity, size_t slack, Chunk fill) {
    Chunk mask = wall_slack_mask(slack);
    *(Chunk *)(block + capacity - sizeof(Chunk)) = (fill & ~mask) | (CHUNK_OF(PATTERN_WALL) & mask);
}

FAST_PATH bool walls_are_intact(const char *block, size_t capacity, size_t slack) {
    const Chunk wall = CHUNK_OF(PATTERN_WALL);
    Chunk front = *(const Chunk *)(block - WALL_GAP) ^ wall;
    Chunk last = *(const Chunk *)(block + capacity - sizeof(Chunk)) ^ wall;
    Chunk gap = *(const Chunk *)(block + capacity) ^ wall;
    return chunk_is_zero(front | gap | (last & wall_slack_mask(slack)));
}

// Paints the gaps of newly carved slots: after each, and before the puddle's first.
void walls_paint_gaps(char *slots, size_t stride, size_t first, size_t past);

// For a wall of any length and alignment.
FAST_PATH bool wall_is_intact(Range wall) {
    typedef Chunk LooseChunk __attribute__((aligned(1)));
    if (wall.end - wall.start < sizeof(Chunk)) {
        return range_is_empty(
            pattern_find_damage((const char *)wall.start, wall.end - wall.start, PATTERN_WALL));
    }
    Chunk difference = *(const LooseChunk *)(wall.end - sizeof(Chunk)) ^ CHUNK_OF(PATTERN_WALL);
    for (uintptr_t at = wall.start; at + sizeof(Chunk) < wall.end; at += sizeof(Chunk)) {
        difference |= *(const LooseChunk *)at ^ CHUNK_OF(PATTERN_WALL);
    }
    return chunk_is_zero(difference);
}
