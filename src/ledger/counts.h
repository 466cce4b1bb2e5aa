// Counting, by each thread in rows of its own.
//
// Peaks are numbered. A peak can only lie just before a free, so that is where a thread looks for
// one, and a tally saves its live bytes when it is first touched after a new one.
#pragma once

#include "base/numbers.h"
#include "ledger/index.h"
#include "ledger/ledger.h"

#define TALLY_LIMIT ((uint32_t)1 << 22)

// A copy of the header's, alone in its cache line and reached without a pointer.
typedef struct {
    alignas(64) uint32_t value;
} PeakNumber;

extern INTERNAL PeakNumber latest_peak;

// Tells the process the thread's balance, notes a new peak, and opens a new window.
void counts_settle(LedgerThread *thread);

FAST_PATH bool counts_are_unsettled(const LedgerThread *thread) {
    return thread->allocated - thread->freed - thread->window_start > thread->window_size;
}

FAST_PATH void counts_add_allocation(LedgerThread *thread, size_t size) {
    thread->allocations++;
    thread->allocated += size;
}

// The thread must have settled, if it was due to.
FAST_PATH void counts_add_free(LedgerThread *thread, size_t size) {
    thread->frees++;
    thread->freed += size;
}

FAST_PATH void counts_settle_if_due(LedgerThread *thread) {
    if (UNLIKELY(counts_are_unsettled(thread))) {
        counts_settle(thread);
    }
}

// For a thread that only allocates, so that the others' peaks include its blocks.
FAST_PATH void counts_settle_if_far(LedgerThread *thread) {
    if (UNLIKELY(thread->allocated - thread->freed - thread->window_start >
                 2 * LEDGER_BALANCE_STEP)) {
        counts_settle(thread);
    }
}

FAST_PATH void tally_touch(Tally *tally) {
    uint32_t peak_number = LOAD_RELAXED(latest_peak.value);
    if (UNLIKELY(tally->peak_number != peak_number)) {
        tally->peak_number = peak_number;
        tally->at_peak = tally->allocated - tally->freed;
    }
}

FAST_PATH void tally_add_usual_allocation(Tally *tally, LedgerThread *thread, size_t size) {
    tally_touch(tally);
    tally->allocations++;
    tally->allocated += size;
    thread->sizes[floor_log2(size | 1)]++;
    counts_add_allocation(thread, size);
}

// `usual_limit` is the largest size that the fast path can take.
FAST_PATH void tally_add_allocation(Tally *tally, LedgerThread *thread, size_t size,
                                    uint16_t usual_limit) {
    tally->smallest = MIN(tally->smallest, size);
    tally->largest = MAX(tally->largest, size);
    if (size <= usual_limit && !tally->needs_care) {
        tally->least_usual = (uint16_t)tally->smallest;
        tally->usual_count = (uint16_t)(MIN(tally->largest, usual_limit) - tally->smallest + 1);
    }
    tally_add_usual_allocation(tally, thread, size);
}

FAST_PATH void tally_add_free(Tally *tally, LedgerThread *thread, size_t size) {
    tally_touch(tally);
    tally->frees++;
    tally->freed += size;
    counts_add_free(thread, size);
}

// What a realloc did, besides one allocation and one free.
typedef struct {
    bool has_grown;
    bool has_moved;
    bool is_repeat; // the block had this site already
    size_t copied;
} Resizing;

// `tally` may be NULL.
FAST_PATH void counts_add_resize(LedgerThread *thread, Tally *tally, Resizing resizing) {
    thread->grows += resizing.has_grown;
    thread->moves += resizing.has_moved;
    thread->copied += resizing.copied;
    if (tally != NULL) {
        tally->grows += resizing.has_grown;
        tally->repeats += resizing.is_repeat;
        tally->moves += resizing.has_moved;
        tally->copied += resizing.copied;
    }
}

// A sampled block has been freed. It stands for `weight` blocks.
void tally_add_lifetime(Tally *tally, uint64_t lifetime, uint32_t weight);

FAST_PATH Tally *tally_at(uint32_t index) {
    return ledger_row(TABLE_TALLIES, index);
}

static inline bool tally_is_inherited(uint32_t index) {
    return index < ledger.header->first_own_tally;
}

// A thread finds its tallies by a 64-bit hash, in an index of its own. NULL if there is none.
Tally *tally_find(const Index *tallies, uint64_t hash);
// NULL if there is no room.
Tally *tally_create(Index *tallies, uint64_t hash, uint32_t site);
// Finds or creates one by the site's number, for a thread that does not have the site's stack.
Tally *tally_for_site(Index *tallies, uint32_t site);

// Summed over the threads, without a lock.
typedef struct {
    uint64_t allocations;
    uint64_t frees;
    uint64_t allocated;
    Amount live;
} LedgerTotals;

LedgerTotals ledger_totals(void);

// A zeroed row for a thread, or NULL.
LedgerThread *counts_add_thread(void);

// A thread takes over a row, or leaves it to the next. One caller at a time.
void counts_thread_arrives(LedgerThread *thread, int id);
void counts_thread_leaves(LedgerThread *thread);

// What the row's present thread has done.
static inline ThreadRow counts_of_present_thread(const LedgerThread *thread) {
    const ThreadRow *arrival = &thread->arrival;
    return (ThreadRow){.id = arrival->id,
                       .allocations = thread->allocations - arrival->allocations,
                       .allocated = thread->allocated - arrival->allocated,
                       .frees = thread->frees - arrival->frees,
                       .remote_frees = thread->remote_frees - arrival->remote_frees};
}
