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
};

enum {
    REACH_STATE = 0x0F,
    REACH_BY_INTERIOR = 0x10, // possible, and a root or a reachable block points into it
    REACH_IN_CYCLE = 0x20,    // it leads back to the lost block that owns it
    REACH_OWNED = 0x40,       // its owner is settled
    REACH_PENDING = 0x80,     // due to be read, but the queue had no room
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
