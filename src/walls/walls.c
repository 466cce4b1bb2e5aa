#include "walls/walls.h"

const Chunk wall_pattern = {PATTERN_WALL, PATTERN_WALL, PATTERN_WALL, PATTERN_WALL};
const Chunk freed_pattern = {PATTERN_FREED, PATTERN_FREED, PATTERN_FREED, PATTERN_FREED};

alignas(2 * sizeof(Chunk)) const unsigned char wall_mask_source[2 * sizeof(Chunk)]
    __attribute__((aligned(32))) = {[sizeof(Chunk)... 2 * sizeof(Chunk) - 1] = 0xFF};

void walls_paint_gaps(char *slots, size_t stride, size_t first, size_t past) {
    for (size_t boundary = first == 0 ? 0 : first + 1; boundary <= past; boundary++) {
        *(Chunk *)(slots + boundary * stride - WALL_GAP) = CHUNK_OF(PATTERN_WALL);
    }
}
