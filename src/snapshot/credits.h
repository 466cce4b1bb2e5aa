// Indirectly lost blocks, credited to the lost blocks that hold them. Freeing one of those is what
// would mend the leak, so its site is ranked by all that it keeps.
#pragma once

#include "snapshot/measure.h"

typedef struct {
    const Snapshot *snapshot;
    Amount *indirect;     // by site; NULL if the snapshot does not say who owns what
    uint32_t *first_rows; // by site: the first of the ownerships that it has, plus one
    uint32_t *next_rows;  // by ownership: the next of the same owner, plus one
} Credits;

Credits credits_open(const Snapshot *snapshot, Arena *arena);

// The site's lost blocks and the indirect ones that they hold. An indirect block whose owner is not
// known counts at its own site. Over all sites, this adds up to the measure `lost`.
static inline Amount credits_of(const Credits *credits, uint32_t site) {
    const SnapshotSite *row = &credits->snapshot->sites.rows[site];
    Amount amount = site_leaks(row, LEAK_LOST);
    amount_add(&amount, credits->indirect != NULL ? credits->indirect[site]
                                                  : site_leaks(row, LEAK_INDIRECT));
    return amount;
}

// The ownerships of one site, from a `previous` of NULL until this returns NULL.
const SnapshotOwnership *credits_next(const Credits *credits, uint32_t site,
                                      const SnapshotOwnership *previous);
