// What each site has mapped. The ranges themselves are not in the ledger: core/mapped_ranges.h.
#pragma once

#include "ledger/ledger.h"

// The number of the site's row, which is added if need be. 0 if there is no room.
uint32_t ledger_mapped_number(uint32_t site);

// Row 0 takes the mappings that have no stack.
static inline LedgerMapped *ledger_mapped_at(uint32_t number) {
    return number != 0 ? ledger_row(TABLE_MAPPED, number) : &ledger.header->stackless_mapped;
}

// For a fork child that counts afresh.
void ledger_mapped_restart(void);
