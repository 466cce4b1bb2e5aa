// The file that this process's ledger is shared through, so that others can read it at any moment,
// and after SIGKILL. Each opening call returns what to give to the ledger, which is NULL on
// failure.
#pragma once

#include "ledger/ledger.h"

// A file in memory, of which `puddle run` has a copy of the descriptor. This takes the descriptor
// over. Unless the process `may_write` to a file of that size, it is settled at once.
LedgerSharer *ledger_file_use_memory(int descriptor, bool may_write);

// Closes that descriptor, before the program runs on. From then on the ledger grows without a
// descriptor, a path or any right.
void ledger_file_settle(void);

// A file on disk, for the `output` option of a bare preload.
LedgerSharer *ledger_file_create(const char *path);

// These two do nothing unless the file is on disk. The first holds it open, for a process about to
// lose the right to open it.
void ledger_file_keep(void);
void ledger_file_remove(void);

// In a fork child, which must not write to its parent's file.
void ledger_file_forget(void);
