#include "snapshot/credits.h"

Credits credits_open(const Snapshot *snapshot, Arena *arena) {
    size_t site_count = snapshot->sites.count;
    size_t row_count = snapshot->ownerships.count;
    Amount *indirect = row_count != 0 ? arena_take(arena, site_count, sizeof *indirect) : NULL;
    uint32_t *links =
        indirect != NULL ? arena_take(arena, site_count + row_count, sizeof *links) : NULL;
    if (links == NULL) {
        return (Credits){.snapshot = snapshot};
    }
    Credits credits = {snapshot, indirect, links, links + site_count};
    for (size_t site = 1; site < site_count; site++) {
        if (snapshot->sites.rows[site].leaks[LEAK_INDIRECT].blocks != 0) {
            indirect[site] = site_leaks(&snapshot->sites.rows[site], LEAK_INDIRECT);
        }
    }
    const SnapshotOwnership *rows = snapshot->ownerships.rows;
    for (size_t i = 0; i < row_count; i++) {
        if (rows[i].kind == LEAK_INDIRECT) {
            amount_subtract(&indirect[rows[i].site], rows[i].owned);
        }
    }
    for (uint32_t i = (uint32_t)row_count; i-- > 0;) {
        if (rows[i].kind == LEAK_INDIRECT) {
            amount_add(&indirect[rows[i].owner], rows[i].owned);
        }
        if (rows[i].kind != LEAK_POSSIBLE) {
            credits.next_rows[i] = credits.first_rows[rows[i].owner];
            credits.first_rows[rows[i].owner] = i + 1;
        }
    }
    return credits;
}

const SnapshotOwnership *credits_next(const Credits *credits, uint32_t site,
                                      const SnapshotOwnership *previous) {
    if (credits->indirect == NULL) {
        return NULL;
    }
    const SnapshotOwnership *rows = credits->snapshot->ownerships.rows;
    uint32_t next =
        previous != NULL ? credits->next_rows[previous - rows] : credits->first_rows[site];
    return next != 0 ? &rows[next - 1] : NULL;
}
