// The sites that a text section names, chosen in one pass. The choice never depends on frames'
// names, so it can be made before they are known.
#pragma once

#include "snapshot/advice.h"
#include "snapshot/shortlist.h"

typedef enum {
    LIST_LOST,     // sites with directly lost blocks
    LIST_INDIRECT, // sites whose lost blocks are all held by other lost blocks
    LIST_POSSIBLE,
    LIST_GROWING,   // with their possibly lost blocks, which LIST_POSSIBLE then leaves out
    LIST_UNSCANNED, // the other live sites of processes that had no scan
    LIST_HELD,      // the other reachable sites
    LIST_PEAK,
    LIST_BUSY,    // its amounts count calls as blocks
    LIST_REALLOC, // its amounts are bytes copied, and steps
    LIST_KINDS
} ListKind;

typedef struct {
    Shortlist lists[LIST_KINDS];
    Advice advice[ADVICE_LIMIT];
    size_t advice_count;
} SiteLists;

// `limit` is the length of each list, or 0 for lengths that suit a log.
void site_lists_choose(SiteLists *chosen, const Snapshot *snapshot, Arena *arena, size_t limit);

// What a site counts for in a list.
Amount site_lists_amount(const Snapshot *snapshot, const SnapshotSite *site, ListKind list);
