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
#include "base/numbers.h"
#include "walls/patterns.h"

#define WALL_GAP sizeof(Chunk)

// Up to this capacity the routines below beat a call to libc.
#define WALL_CHUNKED_CAPACITY 1152
#define WALL_LINE (4 * sizeof(Chunk))
// Of a longer slack, this much is wall, counted from the chunk in which the block ends.
#define SLACK_WALL WALL_LINE

// The patterns are kept in memory, where an instruction can take them as operands. As constants,
// they would take three instructions to build at each use.
extern INTERNAL const Chunk wall_pattern;
extern INTERNAL const Chunk freed_pattern;

// Read at offset n, it is a chunk whose last n bytes are ones and the rest zeros.
extern INTERNAL const unsigned char wall_mask_source[2 * sizeof(Chunk)];

// Selects the bytes of a slot's last chunk that are slack.
FAST_PATH Chunk wall_slack_mask(size_t slack) {
    Chunk mask;
    __builtin_memcpy(&mask, wall_mask_source + slack, sizeof mask);
    return mask;
}

// The routines below take a slot of at least one chunk. They go a line at a time, and cover the
// last one to four chunks at four offsets that may coincide: a loop's end would be mispredicted.
#define WALL_EACH_CHUNK(block, capacity, ACTION)                                                   \
    do {                                                                                           \
        char *at = (char *)(block);                                                                \
        size_t last = (capacity) - sizeof(Chunk);                                                  \
        for (; UNLIKELY(last >= WALL_LINE); at += WALL_LINE, last -= WALL_LINE) {                  \
            ACTION(at, 0), ACTION(at, 16), ACTION(at, 32), ACTION(at, 48);                         \
            __asm__("" : "+r"(last)); /* or the compiler works out the count first */              \
        }                                                                                          \
        ACTION(at, 0), ACTION(at, last / 2 & 16), ACTION(at, last & 32), ACTION(at, last);         \
    } while (0)

FAST_PATH Chunk *wall_chunk(const char *block, size_t offset) {
    return (Chunk *)(block + offset);
}

FAST_PATH bool wall_fill_is_intact(const char *block, size_t capacity) {
    const Chunk fill = freed_pattern;
    Chunk difference = {};
#define GATHER(at, offset) (difference |= *wall_chunk(at, offset) ^ fill)
    WALL_EACH_CHUNK(block, capacity, GATHER);
#undef GATHER
    return chunk_is_zero(difference);
}

FAST_PATH void wall_paint_chunks(char *block, size_t capacity, Chunk fill) {
#define PAINT(at, offset) (*wall_chunk(at, offset) = fill)
    WALL_EACH_CHUNK(block, capacity, PAINT);
#undef PAINT
}

// In a slot that has been given `fill`, makes all but `size` bytes wall.
FAST_PATH void wall_paint_slack(char *block, size_t capacity, size_t size, Chunk fill) {
    size_t last = capacity - sizeof(Chunk);
    for (; UNLIKELY(last > size); last -= sizeof(Chunk)) {
        *wall_chunk(block, last) = wall_pattern;
    }
    Chunk mask = wall_slack_mask(last + sizeof(Chunk) - size);
    *wall_chunk(block, last) = (fill & ~mask) | (wall_pattern & mask);
}

// Paints from byte `from` to the end of the chunk that holds byte `past` - 1.
FAST_PATH void wall_paint_tail(char *block, size_t from, size_t past, Chunk fill) {
    size_t at = from / sizeof(Chunk) * sizeof(Chunk);
    Chunk mask = wall_slack_mask(at + sizeof(Chunk) - from);
    for (; at < past; at += sizeof(Chunk), mask = ~(Chunk){0}) {
        *wall_chunk(block, at) = (*wall_chunk(block, at) & ~mask) | (fill & mask);
    }
}

// For a block that changes its size where it lies.
FAST_PATH void wall_move(char *block, size_t capacity, size_t size) {
    size_t wall_end = size / sizeof(Chunk) * sizeof(Chunk) + SLACK_WALL;
    wall_paint_tail(block, size, wall_end < capacity ? wall_end : capacity, wall_pattern);
}

FAST_PATH bool walls_are_intact(const char *block, size_t capacity, size_t slack) {
    const Chunk wall = wall_pattern;
    Chunk difference =
        (*wall_chunk(block - WALL_GAP, 0) ^ wall) | (*wall_chunk(block, capacity) ^ wall);
    size_t last = capacity - sizeof(Chunk);
    if (UNLIKELY(slack > sizeof(Chunk))) {
        size_t size = capacity - slack;
        last = size / sizeof(Chunk) * sizeof(Chunk);
        slack = last + sizeof(Chunk) - size;
        // The gap stands in for chunks past the end, since it is wall too.
        for (size_t at = sizeof(Chunk); at < SLACK_WALL; at += sizeof(Chunk)) {
            difference |= *wall_chunk(block, MIN(last + at, capacity)) ^ wall;
        }
    }
    return chunk_is_zero(difference | ((*wall_chunk(block, last) ^ wall) & wall_slack_mask(slack)));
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
    Chunk difference = *(const LooseChunk *)(wall.end - sizeof(Chunk)) ^ wall_pattern;
    for (uintptr_t at = wall.start; at + sizeof(Chunk) < wall.end; at += sizeof(Chunk)) {
        difference |= *(const LooseChunk *)at ^ wall_pattern;
    }
    return chunk_is_zero(difference);
}
