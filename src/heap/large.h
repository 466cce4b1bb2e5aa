// Blocks that have a puddle to themselves: too big or too aligned for a size class, or guarded.
#pragma once

#include "base/vocabulary.h"
#include "heap/puddle.h"

typedef struct {
    size_t front;          // at least this many usable bytes before the block
    size_t room;           // and this many from its start
    size_t alignment;      // a power of two
    bool may_have_surplus; // more room than that costs the caller nothing
} LargeLayout;

// The record is zero. `*is_dirty` says whether the memory may hold anything but zeros.
Puddle *large_create(LargeLayout layout, bool *is_dirty);
void large_destroy(Puddle *puddle);

// Gives the block at least `room`, or trims it to about that, without copying. Only with
// `may_move` can its address change.
bool large_resize(Puddle *puddle, size_t room, bool may_move);

// Takes away the pages of a freed block that is a mapping of its own, and keeps its addresses.
void large_hollow(Puddle *puddle, bool keeps_pages);

// The most blocks that were mappings of their own at once, and the most bytes.
Amount large_most_mappings(void);

// Of the room that a growing block would like, as much as a limit on addresses can spare.
size_t large_affordable_room(size_t needed, size_t wanted);

// True of a mapping of its own when such blocks together are more than a processor can cache.
bool large_is_cold(const Puddle *puddle);
