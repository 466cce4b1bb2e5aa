// Which sites get a row in a snapshot that is only to be printed. A compiler has hundreds of
// thousands, and copying those that no table will show would dominate its exit.
#pragma once

#include "snapshot/capture.h"

typedef enum { SITE_MINOR, SITE_CHOSEN, SITE_FOLDED, SITE_FOLDED_WITH_GROWTH } SiteChoice;

// A SiteChoice for each of the ledger's sites, from tallies `first` to `past` - 1; or NULL for all.
// Those that hold memory now or held it at the peak are chosen, and the busiest.
uint8_t *capture_choose_sites(const Capture *capture, size_t first, size_t past);

// Adds a tally to the snapshot's totals for the sites that have no row.
void capture_fold_tally(Snapshot *snapshot, const Tally *tally, uint8_t *choice);
