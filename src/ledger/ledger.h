// This process's ledger: its memory, in a file or not, and the appending of rows.
#pragma once

#include "ledger/format.h"
#include "os/lock.h"

extern INTERNAL LedgerView ledger;

// Guards appending, and the indexes over the tables.
extern INTERNAL Lock ledger_lock;

// Maps a file's chunk at `position` over `chunk`, keeping the first `used` bytes. The first `left`
// bytes, which are whole pages of those, may stay mapped as they are and be zeros in the file. The
// header is position 0, and positions come in order. False, with `chunk` as it was, if that cannot
// be done.
typedef bool LedgerSharer(char *chunk, size_t left, size_t used, size_t position);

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

// Sites and tallies are numbered below LEDGER_ROW_LIMIT. The last rows are kept for the stackless
// site, which each generation of fork children needs anew.
static inline bool ledger_has_room_for(LedgerTable table, bool is_stackless) {
    const uint32_t kept = 4096;
    return ledger.counts[table] < LEDGER_ROW_LIMIT - (is_stackless ? 0 : kept);
}

typedef enum {
    FORK_KEEPS_COUNTS,
    // The parent's sites and counts are then not copied. The child reads what it needs of them,
    // none of which ever changes, from the parent's file.
    FORK_COUNTS_AFRESH,
} ForkCounts;

// In a fork child: stops writing to the parent's file, and moves to one of its own if `share` is
// given.
void ledger_detach(LedgerSharer *share, ForkCounts counts);

// Moves the whole ledger to private memory, after which the parent's rows may be written too.
void ledger_withdraw(void);

// Nanoseconds since the process began. Also noted in the header.
uint64_t ledger_read_clock(void);

void ledger_add_note(TextId text, bool is_inherited);

// In a fork child: the counts so far are the parent's, and this process starts from nothing.
void ledger_start_own_counts(void);
