// The parts that resident memory is made of, labelled once for every format.
#pragma once

#include "snapshot/snapshot.h"

typedef struct {
    const char *name; // the field's: "rounding"
    const char *meaning;
    uint64_t bytes;     // may be UNMEASURED
    bool is_subtracted; // from the sum that gives the resident size
} MemoryPart;

#define MEMORY_PARTS 10

void memory_parts_list(const Snapshot *snapshot, MemoryPart parts[MEMORY_PARTS]);

// What only a checking allocator spends: walls, quarantine and metadata. May be UNMEASURED.
uint64_t memory_parts_overhead(const SnapshotMemory *memory);
