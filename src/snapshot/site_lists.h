// The lists of a text section, each with a row for a headline, chosen in one pass over the sites.
#pragma once

#include "snapshot/credits.h"
#include "snapshot/gains.h"
#include "snapshot/ranking.h"

typedef enum {
    LIST_LOST,     // sites with directly lost blocks, with the indirect ones that those hold
    LIST_INDIRECT, // sites whose lost blocks are all held by other lost blocks
    LIST_POSSIBLE,
    LIST_GROWING, // its amounts are bytes gained, and what is held. The heap's other lists omit its
                  // sites
    LIST_UNSCANNED,    // the other live sites of processes that had no scan
    LIST_HELD,         // the other reachable sites
    LIST_UNREFERENCED, // sites with mappings that nothing points to. Blocks here are mappings
    LIST_MAPPED,       // the other sites that have mappings
    LIST_PEAK,
    LIST_BUSY,    // its amounts count calls as blocks
    LIST_REALLOC, // its amounts are bytes copied, and steps
    LIST_KINDS
} ListKind;

typedef struct {
    Headlines headlines;
    Credits credits;
    const Gain *gains;
    Ranking lists[LIST_KINDS];
} SiteLists;

// `limit` is the length of each list, or 0 for lengths that suit a log. False if memory ran out.
bool site_lists_choose(SiteLists *chosen, const Snapshot *snapshot, Arena *arena, size_t limit);

// What a site counts for in a list; no blocks if it is not in it.
Amount site_lists_amount(const SiteLists *chosen, uint32_t site, ListKind list);

// What is shown of the bytes that a site has `gained`, with the blocks that it holds. Lost blocks
// are findings of their own, and are left out.
Amount site_lists_growth(const Snapshot *snapshot, const SnapshotSite *site, uint64_t gained);

// These open a row of a list into its largest callers, or its largest sites.
Ranking site_lists_callers(SiteLists *chosen, ListKind list, const RankingRow *row, size_t limit);
Shortlist site_lists_sites(const SiteLists *chosen, ListKind list, const RankingRow *row,
                           size_t limit);
