// Counts how the heap's memory is used. It takes no lock and lets the other threads run, so the
// figures for a busy process are from slightly different moments.
#pragma once

#include "snapshot/snapshot.h"

typedef enum {
    BREAKDOWN_TOTALS,
    BREAKDOWN_WITH_MAP,       // of the slots of a sample of the puddles
    BREAKDOWN_WITH_LEAKS_MAP, // which also shows the leak kinds of a scan that has just been made
} BreakdownDetail;

// Adds the size classes, and the reasons for the resident size.
void memory_breakdown_add(Snapshot *snapshot, uint64_t resident, BreakdownDetail detail);

// For mallinfo and its like.
typedef struct {
    Amount alone;  // the live blocks that have a mapping each, which count nowhere else
    size_t shared; // the rest of the heap: the bytes in use and the free ones
    Amount in_use; // as requested
    Amount free;
    size_t kept; // of the free bytes, those that malloc_trim would return to the system
} HeapTotals;

HeapTotals heap_totals(void);
