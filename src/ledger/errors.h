// The ledger's errors: one row for each kind at each site, with a count.
#pragma once

#include "ledger/ledger.h"

// Past this many rows, further errors are counted in the last row of their kind.
#define ERROR_ROW_LIMIT 10000

// Counts an occurrence, whose own `count` is 0, and returns its row. 0 if memory ran out.
uint32_t ledger_count_error(const ErrorRow *error, bool *is_new);

// Occurrences in this process of errors that are not hidden.
uint64_t ledger_error_total(void);
