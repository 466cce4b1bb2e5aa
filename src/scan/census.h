// Counts how the heap's memory is used. It takes no lock and lets the other threads run, so the
// figures for a busy process are from slightly different moments.
#pragma once

#include "report/snapshot.h"

typedef enum {
    CENSUS_TOTALS,
    CENSUS_WITH_MAP,       // of the slots of a sample of the puddles
    CENSUS_WITH_LEAKS_MAP, // which also shows the marks of a scan that has just been made
} CensusDetail;

// Adds the size classes, and the reasons for the resident size.
void census_take(Snapshot *snapshot, uint64_t resident, CensusDetail detail);

// For mallinfo and its like.
typedef struct {
    size_t mapped; // for slots and large blocks
    size_t in_use; // as requested
    size_t blocks;
    size_t kept; // free, and yet to be returned to the system
} HeapTotals;

HeapTotals census_totals(void);
