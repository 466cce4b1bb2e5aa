#include "core/painting.h"

// With the fill off, zeros still cover the old pointers.
static Pattern new_fill(void) {
    return active_options.fill_new ? PATTERN_NEW : 0;
}

void paint_new(Block block, size_t from, size_t size) {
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
    paint_walls(block, size);
}

void paint_walls(Block block, size_t size) {
    if (active_options.walls) {
        paint_wall(rear_wall_of(block, size));
        if (block_is_large(block)) {
            paint_wall(front_wall_of_large(block));
        }
    }
}

size_t paint_freed(Block block, size_t size) {
    if (active_options.fill_freed && block_is_large(block) && size > FULLY_FILLED_SIZE) {
        return pattern_paint_resident(block.start, size, PATTERN_FREED);
    }
    if (active_options.fill_freed) {
        pattern_paint(block.start, size, PATTERN_FREED);
    }
    return size;
}

void paint_over_stale(char *start, size_t size) {
    if (size <= SMALLEST_PAGE_SIZE) {
        pattern_paint(start, size, new_fill());
    } else {
        pattern_paint_resident(start, size, new_fill());
    }
}
