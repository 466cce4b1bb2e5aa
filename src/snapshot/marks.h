// Sites summed by their [Class/method] mark.
#pragma once

#include "snapshot/measure.h"

typedef struct {
    TextId mark; // 0: the sites that have none
    uint32_t site_count;
    uint64_t measures[MEASURE_KINDS];
} MarkTotal;

// One total for each mark that allocated, most live bytes first, in `arena`. NULL if memory ran
// out.
MarkTotal *marks_sum(const Snapshot *snapshot, Arena *arena, size_t *count);
