// Adds several processes' snapshots up into one, in which sites with the same id are one site.
//
// Counts and amounts are sums. Nothing measures a peak across processes, so the peak, the bytes at
// the peak, the timeline and the slot map are those of the process whose peak was highest. If any
// process went unmeasured or unscanned, the result's scan is not complete and a note says why.
#pragma once

#include "snapshot/snapshot.h"

// `rows` holds at least one snapshot, in the order in which their processes started.
Snapshot *merge_snapshots(Arena *arena, Snapshot *const *rows, size_t count);
