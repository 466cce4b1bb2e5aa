// What changed between two snapshots: their sites matched by id, and ranked by live growth.
#pragma once

#include "snapshot/measure.h"
#include "snapshot/snapshot.h"

typedef struct {
    uint32_t before; // index into the earlier snapshot's sites; 0 if the site is new
    uint32_t after;  // index into the later snapshot's sites; 0 if the site is gone
    int64_t bytes;   // the change in live bytes
    int64_t blocks;
} SiteGrowth;

typedef struct {
    SiteGrowth *sites; // most growth first, by bytes and then blocks; the shrunken come last
    size_t count;      // every site that allocated in either snapshot, unchanged ones too
} Growth;

// The result lives in `arena`. With no `before`, every site is new. False if memory ran out.
bool growth_compare(Growth *growth, Arena *arena, const Snapshot *before, const Snapshot *after);

// The same without the ranking, for a caller to whom the order is nothing.
bool growth_match(Growth *growth, Arena *arena, const Snapshot *before, const Snapshot *after);

// The change in another measure than live bytes, between the snapshots that were compared.
int64_t growth_of_measure(const SiteGrowth *site, const Snapshot *before, const Snapshot *after,
                          Measure measure);
