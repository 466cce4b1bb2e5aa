// What is still growing at the end of a run, or at a snapshot: the mark of a leak that a pointer
// still holds. It is judged for each headline, since one function may grow through many stacks.
#pragma once

#include "snapshot/headlines.h"

// Live or mapped bytes that were added between two times.
typedef struct {
    uint64_t bytes;
    uint64_t since;
    uint64_t until;
} Gain;

// Python frees its objects as it exits, which would hide their growth. True of a site in Python
// code that has lost most of what it held at a late peak. It is then judged by `at_peak`.
bool gain_may_have_ended_with_python(const Snapshot *snapshot, const SnapshotSite *site);

// What the site held as its gain ended. Where Python freed that, the blocks are an estimate.
Amount gain_holding(const Snapshot *snapshot, const SnapshotSite *site);

// What the site gained in a rise that lasted into the late part of the run; no bytes if nothing.
// That alone does not make it growing: it may be one step.
Gain gain_of_site(const Snapshot *snapshot, const SnapshotSite *site);

// For each headline, the sum of its sites' gains if it is growing, and else no bytes. NULL if
// memory ran out.
Gain *gains_find(const Headlines *headlines);

// The bytes that a site adds to the gain of a growing headline, or 0.
static inline uint64_t gains_share(const Headlines *headlines, const Gain *gains, uint32_t site) {
    const Snapshot *snapshot = headlines->snapshot;
    return gains[headlines->numbers[site]].bytes != 0
               ? gain_of_site(snapshot, &snapshot->sites.rows[site]).bytes
               : 0;
}
