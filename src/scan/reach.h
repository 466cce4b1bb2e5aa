// What the scan knows of a slot, in the byte that its puddle sets aside for that.
#pragma once

#include "base/vocabulary.h"

enum {
    // In the order in which the scan's phases settle them.
    REACH_NOT_LIVE,
    REACH_REACHABLE,
    REACH_POSSIBLE,
    REACH_INDIRECT,
    REACH_LOST,
    REACH_UNREACHED,

    REACH_STATE = 0x0F,
    REACH_HIDDEN = 0x40,  // held by a block that a rule suppresses
    REACH_PENDING = 0x80, // due to be read, but the queue had no room
};

static inline LeakKind reach_leak_kind(uint8_t reach) {
    switch (reach & REACH_STATE) {
    case REACH_LOST:
        return LEAK_LOST;
    case REACH_INDIRECT:
        return LEAK_INDIRECT;
    case REACH_POSSIBLE:
        return LEAK_POSSIBLE;
    default:
        return LEAK_REACHABLE;
    }
}
