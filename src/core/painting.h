// Where a block's walls and fills lie, and the steps that paint and check them. A small slot's are
// done inline, with the routines of walls/walls.h; any other block's by a call.
#pragma once

#include <string.h>

#include "core/block.h"
#include "core/request.h"
#include "walls/walls.h"

#define FRONT_WALL ((size_t)64) // of a large block; a slot's is the gap
#define REAR_WALL ((size_t)256) // of a large block

// In a larger block, pages that the program has not touched are never painted.
#define FULLY_FILLED_SIZE (16 * KIB)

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
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): no block lies at address 0
    memset((void *)wall.start, (char)PATTERN_WALL, wall.end - wall.start);
}

FAST_PATH bool block_walls_are_intact(SizedBlock block) {
    return block.is_large
               ? wall_is_intact(rear_wall_of(block.at, block.size)) &&
                     wall_is_intact(front_wall_of_large(block.at))
               : walls_are_intact(block.at.start, block.capacity, block.capacity - block.size);
}

FAST_PATH bool block_is_small(SizedBlock block) {
    return !block.is_large && block.capacity <= WALL_CHUNKED_CAPACITY;
}

// Gives bytes `from` up to `size` the new fill, and paints the walls.
void paint_new_range(Block block, size_t from, size_t size);

// Fills a block that `call` has just been given a place for, and paints its walls. Any but a small
// slot is already zeroed for calloc, and is not filled below `from`.
FAST_PATH void paint_new(Policy policy, SizedBlock block, Call call, size_t from) {
    if (!policy.has_sites) {
        return;
    }
    if (policy.is_quick || block_is_small(block)) {
        Chunk fill = call_traits[call].new_fill;
        wall_paint_chunks(block.at.start, block.capacity, fill);
        if (policy.has_walls) {
            wall_paint_slack(block.at.start, block.capacity, block.size, fill);
        }
    } else {
        paint_new_range(block.at, call == CALL_CALLOC ? block.size : from, block.size);
    }
}

// True if paint_resized can do without a call.
FAST_PATH bool repaints_inline(SizedBlock old, size_t size) {
    return !old.is_large && (size >= old.size ? size - old.size <= WALL_CHUNKED_CAPACITY
                                              : old.capacity <= FULLY_FILLED_SIZE);
}

// A Block would be passed in memory. Clang then no longer ends the caller with a jump, which the
// wiping of its frame needs: os/residue.h.
void paint_resized_range(Puddle *puddle, char *start, size_t old_size, size_t size);

// For a block that changes its size where it lies.
FAST_PATH void paint_resized(Policy policy, SizedBlock old, size_t size) {
    if (!policy.has_sites) {
        return;
    }
    if ((policy.is_quick && !old.is_large) || repaints_inline(old, size)) {
        if (size > old.size) {
            wall_paint_tail(old.at.start, old.size, size, call_traits[CALL_REALLOC].new_fill);
        }
        if (policy.has_walls) {
            wall_move(old.at.start, old.capacity, size);
        }
    } else {
        paint_resized_range(old.at.puddle, old.at.start, old.size, size);
    }
}

// Returns how much of the block may be in memory. A slot's `size` is its capacity.
size_t paint_freed_range(Block block, size_t size);

FAST_PATH void paint_freed_slot(Policy policy, SizedBlock block) {
    if (!policy.has_freed_fill) {
        return;
    }
    if (policy.is_quick || block_is_small(block)) {
        wall_paint_chunks(block.at.start, block.capacity, freed_pattern);
    } else {
        paint_freed_range(block.at, block.capacity);
    }
}

// From the first damaged byte of what paint_freed_range painted to the last.
Range paint_find_freed_damage(Block block, size_t size);

// Rids memory of old pointers, which would hide leaks, without touching absent pages.
void paint_over_stale(char *start, size_t size);

// For calloc. Returns `start`.
FAST_PATH void *paint_zeros(char *start, size_t size) {
    return LIKELY(size <= FULLY_FILLED_SIZE) ? memset(start, 0, size)
                                             : pattern_paint_used(start, size, 0);
}
