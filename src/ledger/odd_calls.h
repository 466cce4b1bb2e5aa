// The ledger's odd calls: one row for each oddity at each site, with a count. They are kept among
// the errors, as hidden rows with kinds of their own.
#pragma once

#include "ledger/ledger.h"

#define FIRST_ODD_CALL_KIND 256U

// Counts an occurrence, whose own `count` is 0. Takes no lock for one that is known.
void ledger_count_odd_call(OddCallRow call);

// False if the row is an error's. `*call` then has no meaning.
static inline bool ledger_odd_call_in(const ErrorRow *row, OddCallRow *call) {
    *call = (OddCallRow){row->kind - FIRST_ODD_CALL_KIND, row->found_at, row->count,
                         row->block_size, row->extent};
    return call->oddity < ODDITIES;
}
