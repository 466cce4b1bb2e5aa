// Where any block's walls and fills lie, and painting them. walls/walls.h has the same for small
// slots, unrolled for the fast paths.
#pragma once

#include "core/block.h"
#include "walls/walls.h"

#define FRONT_WALL ((size_t)64) // of a large block; a slot's is the gap
#define REAR_WALL ((size_t)256) // of a large block

// In a larger block, pages that the program has not touched are never painted.
#define FULLY_FILLED_SIZE (64 * KIB)

FAST_PATH bool has_walls(void) {
    return is_checking() && active_options.walls;
}

FAST_PATH Range rear_wall_of(Block block, size_t size) {
    uintptr_t start = (uintptr_t)block.start;
    size_t end =
        block_is_large(block) ? size + REAR_WALL : round_down(size, sizeof(Chunk)) + SLACK_WALL;
    return (Range){start + size, start + MIN(end, block_capacity(block))};
}

FAST_PATH Range front_wall_of_large(Block block) {
    uintptr_t start = (uintptr_t)block.start;
    return (Range){start - MIN(block.puddle->large.front, FRONT_WALL), start};
}

static inline void paint_wall(Range wall) {
    __builtin_memset((void *)wall.start, (char)PATTERN_WALL, wall.end - wall.start);
}

// Gives bytes `from` up to `size` the new fill, and paints the walls.
void paint_new(Block block, size_t from, size_t size);

// The walls alone.
void paint_walls(Block block, size_t size);

// Returns how much of it may be in memory. A slot's `size` is its capacity.
size_t paint_freed(Block block, size_t size);

// Rids memory of old pointers, which would hide leaks, without touching absent pages.
void paint_over_stale(char *start, size_t size);
