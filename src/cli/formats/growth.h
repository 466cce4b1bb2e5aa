// What changed between two snapshots: their sites matched by id, and ranked by the growth of one
// measure.
#pragma once

#include "snapshot/measure.h"
#include "snapshot/snapshot.h"

typedef struct {
    uint32_t before; // index into the earlier snapshot's sites; 0 if the site is new
    uint32_t after;  // index into the later snapshot's sites; 0 if the site is gone
    int64_t bytes;   // the change in its measure_amount
    int64_t blocks;
    int64_t change; // in the measure itself: one of those two
} SiteGrowth;

typedef struct {
    SiteGrowth *sites; // most growth first, by the measure and then blocks; the shrunken come last
    size_t count;      // every site that allocated in either snapshot, unchanged ones too
    Measure measure;
} Growth;

// The result lives in `arena`. With no `before`, every site is new. False if memory ran out.
bool growth_compare(Growth *growth, Arena *arena, const Snapshot *before, const Snapshot *after,
                    Measure measure);

// The same for live bytes and without the ranking, for a caller to whom the order is nothing.
bool growth_match(Growth *growth, Arena *arena, const Snapshot *before, const Snapshot *after);

// The change in another measure than live bytes, between the snapshots that were compared.
int64_t growth_of_measure(const SiteGrowth *site, const Snapshot *before, const Snapshot *after,
                          Measure measure);

// The change in a whole process's figure. Both snapshots have the measure.
static inline int64_t growth_of_total(const Snapshot *before, const Snapshot *after,
                                      Measure measure) {
    return (int64_t)(measure_of_process(after, measure) - measure_of_process(before, measure));
}
