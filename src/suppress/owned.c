#include "suppress/owned.h"

#include "base/numbers.h"
#include "snapshot/measure.h"

static bool is_hidden(const Snapshot *snapshot, uint32_t site) {
    return snapshot->sites.rows[site].is_hidden;
}

// A damaged file may claim more than the site has.
static void hide_row(Snapshot *snapshot, SnapshotOwnership *row, Amount *total) {
    SnapshotSite *site = &snapshot->sites.rows[row->site];
    Amount shown = site_leaks(site, row->kind);
    Amount amount = {MIN(row->owned.bytes, shown.bytes), MIN(row->owned.blocks, shown.blocks)};
    amount_subtract(&site->leaks[row->kind], amount);
    amount_subtract(&snapshot->process.leaks[row->kind], amount);
    amount_add(&snapshot->process.hidden, amount);
    amount_add(total, amount);
    row->owned = (Amount){0};
}

// Which member of a cycle counts as the lost one is arbitrary, so a rule for any hides them all.
static void hide_cycle(Snapshot *snapshot, uint64_t cycle, Amount *total) {
    for (size_t i = 0; i < snapshot->ownerships.count; i++) {
        if (snapshot->ownerships.rows[i].cycle == cycle) {
            hide_row(snapshot, &snapshot->ownerships.rows[i], total);
        }
    }
}

Amount owned_hide(Snapshot *snapshot) {
    Amount total = {0};
    for (size_t i = 0; i < snapshot->ownerships.count; i++) {
        SnapshotOwnership *row = &snapshot->ownerships.rows[i];
        if (row->is_in_cycle && row->cycle != 0 && row->owned.blocks != 0 &&
            is_hidden(snapshot, row->site)) {
            hide_cycle(snapshot, row->cycle, &total);
        }
    }
    for (size_t i = 0; i < snapshot->ownerships.count; i++) {
        if (is_hidden(snapshot, snapshot->ownerships.rows[i].owner)) {
            hide_row(snapshot, &snapshot->ownerships.rows[i], &total);
        }
    }
    owned_forget_hidden(snapshot);
    return total;
}

void owned_forget_hidden(Snapshot *snapshot) {
    size_t kept = 0;
    for (size_t i = 0; i < snapshot->ownerships.count; i++) {
        SnapshotOwnership row = snapshot->ownerships.rows[i];
        if (row.owned.blocks != 0 && !is_hidden(snapshot, row.owner) &&
            !is_hidden(snapshot, row.site)) {
            snapshot->ownerships.rows[kept++] = row;
        }
    }
    snapshot->ownerships.count = kept;
}
