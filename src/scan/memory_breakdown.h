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
    size_t mapped; // for slots and large blocks
    size_t in_use; // as requested
    size_t blocks;
    size_t kept; // free, and yet to be returned to the system
} HeapTotals;

HeapTotals heap_totals(void);
