// Which sites get a row of their own in a snapshot. A compiler has hundreds of thousands, and
// copying them all would dominate its exit.
#pragma once

#include "snapshot/capture.h"

typedef enum { SITE_MINOR, SITE_CHOSEN, SITE_FOLDED, SITE_FOLDED_WITH_GROWTH } SiteChoice;

// True if minor sites get no row at all. Watch mode shares a caller's figures out among its rows,
// so it needs even the minor ones.
static inline bool capture_leaves_sites_out(const Capture *capture) {
    return capture->is_only_for_text && capture->view->header->mode != MODE_WATCH;
}

// A SiteChoice for each of the ledger's sites, or NULL if all are chosen. Those that hold memory
// now or held it at the peak are always chosen, and the busiest.
uint8_t *capture_choose_sites(const Capture *capture);

// Adds a tally to the totals that a snapshot for printing keeps of the sites that have no row.
void capture_fold_tally(Snapshot *snapshot, const Tally *tally, const TallyDetail *detail,
                        uint8_t *choice);

// Earlier tallies are a forking parent's.
static inline size_t capture_first_tally(const Capture *capture) {
    const LedgerView *view = capture->view;
    return MAX(MAX(view->header->first_own_tally, view->firsts[TABLE_TALLIES]), 1);
}

static inline bool capture_has_counts(const Capture *capture, const Tally *tally) {
    return tally->allocations + tally->frees != 0 &&
           capture_has_row(capture, TABLE_SITES, tally->site);
}

// Gives an empty detail for a tally that has none.
static inline const TallyDetail *capture_detail(const Capture *capture, const Tally *tally) {
    static const TallyDetail empty = {.smallest = UINT64_MAX};
    uint32_t detail = LOAD_ACQUIRE(tally->detail);
    return capture_has_row(capture, TABLE_DETAILS, detail)
               ? ledger_row_in(capture->view, TABLE_DETAILS, detail)
               : &empty;
}
