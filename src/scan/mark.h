// What the scan knows of a slot, in the byte that its puddle sets aside for that.
#pragma once

#include "base/vocabulary.h"

enum {
    // In the order in which the scan's phases settle them.
    MARK_NOT_LIVE,
    MARK_REACHABLE,
    MARK_POSSIBLE,
    MARK_INDIRECT,
    MARK_LOST,
    MARK_UNREACHED,

    MARK_STATE = 0x0F,
    MARK_HIDDEN = 0x40,  // held by a block that a rule suppresses
    MARK_PENDING = 0x80, // due to be read, but the queue had no room
};

static inline LeakKind mark_leak_kind(uint8_t mark) {
    switch (mark & MARK_STATE) {
    case MARK_LOST:
        return LEAK_LOST;
    case MARK_INDIRECT:
        return LEAK_INDIRECT;
    case MARK_POSSIBLE:
        return LEAK_POSSIBLE;
    default:
        return LEAK_REACHABLE;
    }
}
