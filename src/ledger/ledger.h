// This process's ledger: its memory, in a file or not, and the appending of rows.
#pragma once

#include "ledger/format.h"
#include "os/lock.h"

extern INTERNAL LedgerView ledger;

// Guards appending, and the indexes over the tables.
extern INTERNAL Lock ledger_lock;

// Maps a file's chunk at `position` over `chunk`, keeping the first `used` bytes. The header is
// position 0, and positions come in order. False, with `chunk` as it was, if that cannot be done.
typedef bool LedgerSharer(char *chunk, size_t used, size_t position);

// `share` lets other processes read the ledger, or is NULL. Should it fail, now or later, the
// ledger carries on in private memory. False if there is not even that.
bool ledger_start(LedgerSharer *share);

FAST_PATH void *ledger_row(LedgerTable table, size_t index) {
    return ledger_row_in(&ledger, table, index);
}

// Finds room for `count` adjacent zeroed rows, or returns 0. Once they are written, and before the
// lock is released, ledger_publish makes them count.
uint32_t ledger_reserve(LedgerTable table, size_t count);
void ledger_publish(LedgerTable table, uint32_t first, size_t count);

// Appends one row of `size` bytes, with the lock held. Returns its index, or 0.
uint32_t ledger_append(LedgerTable table, const void *row, size_t size);

// In a fork child: stops sharing the parent's file, and moves to one of its own if `share` is
// given.
void ledger_detach(LedgerSharer *share);

// Nanoseconds since the process began. Also noted in the header.
uint64_t ledger_read_clock(void);

// In a fork child: the counts so far are the parent's, and this process starts from nothing.
void ledger_start_own_counts(void);
// The same for its errors alone.
void ledger_start_own_errors(void);
