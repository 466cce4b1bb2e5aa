// Brings a ledger of version 1 to the present layout, for the command to read.
#pragma once

#include "ledger/format.h"
#include "os/arena.h"

// Rearranges a copy of the old header. Its `version` stays.
void old_ledger_upgrade_header(LedgerHeader *header);

unsigned old_ledger_row_log2(LedgerTable table);

// Replaces the tables whose rows have changed by new ones in the arena. False if memory ran out.
bool old_ledger_upgrade_tables(LedgerView *view, Arena *arena);
