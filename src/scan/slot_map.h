// The picture of a puddle that a saved snapshot carries: one letter for each slot.
#pragma once

#include "heap/puddle.h"
#include "snapshot/snapshot.h"

#define SLOT_MAP_LIMIT 256 // puddles

// `pool` is its row in the snapshot. With `shows_leaks`, its reach bytes are those of a finished
// scan.
void slot_map_add(Snapshot *snapshot, Puddle *puddle, uint32_t pool, bool shows_leaks);
