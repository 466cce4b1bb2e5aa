// Giving back the free pages between a puddle's live blocks. Without this, one survivor would keep
// its whole puddle in memory. A purged page has lost its fills and gaps: puddle_is_purged tells
// whoever checks those, and the page is restored before any slot on it is handed out again.
#pragma once

#include "heap/puddle.h"

// The peak only rises when the heap takes new memory, so that is when puddles are purged: those
// that are mostly free and have lain unused since the time before. The caller holds no heap lock.
void purge_if_heap_has_grown(void);

// Purges every puddle. True if there was anything to give back.
bool purge_all(void);

// With the shard's lock held: makes the pages under a slot and its front gap fit for use.
void purge_undo(Puddle *puddle, size_t index);

// Whether any of these bytes of the puddle, which are at least one, lies on a purged page.
bool puddle_is_purged(const Puddle *puddle, Range range);

// The same for a slot and its gaps.
static inline bool puddle_slot_is_purged(const Puddle *puddle, size_t index) {
    return UNLIKELY(puddle_has_purged_pages(puddle)) &&
           puddle_is_purged(puddle, puddle_slot_and_gaps(puddle, index));
}
