#include "snapshot/memory_parts.h"

#include <string.h>

#define PART(field, meaning) {#field, meaning, memory->field, false}

void memory_parts_list(const Snapshot *snapshot, MemoryPart parts[MEMORY_PARTS]) {
    const SnapshotProcess *process = &snapshot->process;
    const SnapshotMemory *memory = &process->memory;
    bool has_mapped =
        (process->mappings_known & KNOWS_MAPPED_RESIDENT) != 0 && memory->not_heap != UNMEASURED;
    const MemoryPart list[MEMORY_PARTS] = {
        PART(requested, "live blocks, as the program asked for them"),
        {"untouched", "pages of those that are not in memory", memory->untouched, true},
        PART(rounding, "rounding to size classes, and room for realloc"),
        PART(walls, "walls around blocks"),
        PART(quarantine, "freed blocks in quarantine"),
        PART(caches, "free slots in thread caches"),
        PART(empty, "free slots in puddles"),
        PART(metadata, "Puddle's records, stacks and hash"),
        {"mapped", "what the program mapped itself",
         has_mapped ? process->resident_in_mappings : UNMEASURED, false},
        PART(not_heap, has_mapped ? "not heap: code, globals and stacks"
                                  : "not heap: code, globals, stacks, other mappings"),
    };
    memcpy(parts, list, sizeof list);
}

uint64_t memory_parts_overhead(const SnapshotMemory *memory) {
    if (memory->walls == UNMEASURED || memory->quarantine == UNMEASURED ||
        memory->metadata == UNMEASURED) {
        return UNMEASURED;
    }
    return memory->walls + memory->quarantine + memory->metadata;
}
