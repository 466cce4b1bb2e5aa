#include "core/painting.h"

#include "heap/large.h"

static Pattern new_fill(void) {
    return call_traits[CALL_MALLOC].new_fill[0];
}

void paint_new_range(Block block, size_t from, size_t size) {
    if (from < size && size <= FULLY_FILLED_SIZE) {
        pattern_paint(block.start + from, size - from, new_fill());
    } else if (from < size) {
        // Only the pages that a wall has touched, or is about to.
        char *start = block.start + from;
        char *end = block.start + size;
        char *head_end =
            MIN((char *)round_up((uintptr_t)start + REAR_WALL, SMALLEST_PAGE_SIZE), end);
        char *tail = MAX((char *)round_down((uintptr_t)end, SMALLEST_PAGE_SIZE), head_end);
        pattern_paint(start, (size_t)(head_end - start), new_fill());
        pattern_paint(tail, (size_t)(end - tail), new_fill());
    }
    if (active_options.walls) {
        paint_wall(rear_wall_of(block, size));
        if (block_is_large(block)) {
            paint_wall(front_wall_of_large(block));
        }
    }
}

void paint_resized_range(Puddle *puddle, char *start, size_t old_size, size_t size) {
    // If the block grows again, not all of what it gives up here will be filled.
    if (size < old_size) {
        paint_over_stale(start + size, old_size - size);
    }
    paint_new_range((Block){puddle, start, NULL}, old_size, size);
}

// A large block's absent pages are known from the system. A slot is freed too often for a system
// call, so its pages are read, and those of zeros are taken to be absent.
size_t paint_freed_range(Block block, size_t size) {
    if (size <= FULLY_FILLED_SIZE) {
        pattern_paint(block.start, size, PATTERN_FREED);
    } else if (block_is_large(block)) {
        // release_large takes away the pages of a mapping that has more than the quarantine holds.
        Prospect prospect = {large_is_cold(block.puddle),
                             block.puddle->extent.basin == NULL ? active_options.quarantine : 0};
        return pattern_paint_resident(block.start, size, PATTERN_FREED, prospect);
    } else {
        pattern_paint_used(block.start, size, PATTERN_FREED);
    }
    return size;
}

Range paint_find_freed_damage(Block block, size_t size) {
    bool is_large = block_is_large(block);
    if (is_large && (size > FULLY_FILLED_SIZE || block.puddle->large.is_hollow)) {
        return pattern_find_resident_damage(block.start, size, PATTERN_FREED);
    }
    return size <= FULLY_FILLED_SIZE ? pattern_find_damage(block.start, size, PATTERN_FREED)
                                     : pattern_find_used_damage(block.start, size, PATTERN_FREED);
}

void paint_over_stale(char *start, size_t size) {
    if (size <= SMALLEST_PAGE_SIZE) {
        pattern_paint(start, size, new_fill());
    } else {
        pattern_paint_resident(start, size, new_fill(), (Prospect){});
    }
}
