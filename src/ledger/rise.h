// How a site's live bytes have been rising, in the eight bytes that its row can spare.
//
// The run is cut into stretches that lengthen with it, eight to each doubling of the time. A site
// rises in a stretch if it holds more then than ever before, so that a slow leak shows in a busy
// program. A rise is a series of such stretches with no long pause between them.
#pragma once

#include "base/numbers.h"

// Sizes and times are kept like floating-point numbers, by their leading bits.
#define RISE_SIZE_BITS 18
#define RISE_TIME_BITS 3
#define RISE_TIME_UNIT (16 * MILLISECOND)
#define RISE_LONGEST_PAUSE 4 // stretches

typedef struct {
    uint32_t highest : 24; // the most that the site has held
    uint32_t latest : 8;   // the stretch in which it got there
    uint32_t base : 24;    // the most that it had held before this rise
    uint32_t first : 8;    // the stretch in which this rise began
} Rise;

static inline uint32_t rise_pack(uint64_t value, unsigned bits) {
    unsigned dropped = floor_log2(value | (uint64_t)1 << bits) - bits;
    return (dropped << bits) + (uint32_t)(value >> dropped);
}

static inline uint64_t rise_unpack(uint32_t packed, unsigned bits) {
    unsigned dropped = MAX(packed >> bits, 1) - 1;
    return (uint64_t)(packed - (dropped << bits)) << dropped;
}

static inline uint8_t rise_stretch_at(uint64_t time) {
    return (uint8_t)MIN(rise_pack(time / RISE_TIME_UNIT, RISE_TIME_BITS), UINT8_MAX);
}

static inline uint64_t rise_stretch_start(uint8_t stretch) {
    return rise_unpack(stretch, RISE_TIME_BITS) * RISE_TIME_UNIT;
}

// Takes note of what the site holds in `stretch`, and writes only if that is a new high.
static inline void rise_follow(Rise *rise, uint64_t bytes, uint8_t stretch) {
    const uint32_t mask = (1U << 24) - 1;
    uint32_t packed = rise_pack(bytes, RISE_SIZE_BITS);
    if (packed <= rise->highest) {
        return;
    }
    if (rise->highest == 0 || stretch > rise->latest + RISE_LONGEST_PAUSE) {
        rise->base = rise->highest;
        rise->first = stretch;
    }
    rise->highest = packed & mask;
    rise->latest = stretch;
}
