// The counts of threads, each in a row of its own, and the peak of their sum.
//
// Peaks are numbered. A peak can only lie just before a free, so that is where a thread looks for
// one.
#pragma once

#include "base/numbers.h"
#include "ledger/ledger.h"

// This copy of the header's `peak_number` is alone in its cache line, and is reached without a
// pointer.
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

// Summed over the threads, without a lock.
typedef struct {
    uint64_t allocations;
    uint64_t frees;
    uint64_t allocated;
    uint64_t freed;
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
