#include "ledger/counts.h"

#include "ledger/timeline.h"
#include "os/process.h"

// With several threads, a peak is looked for only this far above the last, so that a growing heap
// does not have them all write one cache line at every free.
#define SHARED_PEAK_GRAIN_LOG2 8

PeakNumber latest_peak;

static uint32_t present_threads;

static void note_peak(LedgerHeader *header, uint64_t total) {
    STORE_RELAXED(header->peak, total);
    STORE_RELAXED(header->peak_time, LOAD_RELAXED(header->now));
    uint32_t number = LOAD_RELAXED(latest_peak.value) + 1;
    STORE_RELAXED(latest_peak.value, number);
    STORE_RELAXED(header->peak_number, number);
}

void counts_settle(LedgerThread *thread) {
    LedgerHeader *header = ledger.header;
    uint64_t balance = thread->allocated - thread->freed;
    uint64_t change = balance - thread->told_balance;
    thread->told_balance = balance;
    // Small blocks come and go without a look at the clock, until they add up to this.
    if (MIN(change, -change) >= LEDGER_BALANCE_STEP) {
        timeline_advance(ledger_read_clock());
    }
    // Negative while one thread has told of frees, and another not yet of their allocations.
    int64_t total = (int64_t)ATOMIC_ADD(header->told_balance, change);
    int64_t peak = (int64_t)LOAD_RELAXED(header->peak);
    if (total > peak) {
        note_peak(header, (uint64_t)total);
        peak = total;
    }
    uint64_t headroom = (uint64_t)(peak - total);
    if (LOAD_RELAXED(present_threads) > 1) {
        headroom = MAX(headroom, (uint64_t)peak >> SHARED_PEAK_GRAIN_LOG2);
    }
    thread->window_start = balance - LEDGER_BALANCE_STEP;
    thread->window_size = LEDGER_BALANCE_STEP + MIN(headroom, LEDGER_BALANCE_STEP);
}

LedgerTotals ledger_totals(void) {
    LedgerTotals totals = {0};
    for (size_t index = 1; index < LOAD_ACQUIRE(ledger.counts[TABLE_THREADS]); index++) {
        const LedgerThread *thread = ledger_row(TABLE_THREADS, index);
        totals.allocations += thread->allocations;
        totals.frees += thread->frees;
        totals.allocated += thread->allocated;
        totals.freed += thread->freed;
    }
    totals.live = (Amount){totals.allocated - MIN(totals.freed, totals.allocated),
                           totals.allocations - MIN(totals.frees, totals.allocations)};
    return totals;
}

LedgerThread *counts_add_thread(void) {
    lock_acquire(&ledger_lock);
    uint32_t index = ledger_append(TABLE_THREADS, "", 0);
    lock_release(&ledger_lock);
    return index != 0 ? ledger_row(TABLE_THREADS, index) : NULL;
}

void counts_thread_arrives(LedgerThread *thread, int id) {
    thread->arrival = (ThreadRow){.id = (uint32_t)id,
                                  .allocations = thread->allocations,
                                  .allocated = thread->allocated,
                                  .frees = thread->frees,
                                  .remote_frees = thread->remote_frees};
    // A fork child's first thread finds the count at its parent's value.
    bool is_first = ledger.header->thread_total++ == 0;
    STORE_RELAXED(present_threads, is_first ? 1 : present_threads + 1);
    counts_settle(thread);
}

static void keep_ended_thread(size_t index, ThreadRow row) {
    ledger.header->ended[index] = row;
    process_thread_name(0, (int)row.id, ledger.header->ended_names[index], THREAD_NAME_SIZE);
}

void counts_thread_leaves(LedgerThread *thread) {
    counts_settle(thread);
    STORE_RELAXED(present_threads, present_threads - 1);
    ThreadRow row = counts_of_present_thread(thread);
    row.has_ended = true;
    thread->arrival.id = 0;

    LedgerHeader *header = ledger.header;
    if (header->ended_count < LEDGER_ENDED_LIMIT) {
        keep_ended_thread(header->ended_count, row);
        STORE_RELEASE(header->ended_count, header->ended_count + 1);
        return;
    }
    ThreadRow *idlest = header->ended;
    for (ThreadRow *other = header->ended; other < header->ended + LEDGER_ENDED_LIMIT; other++) {
        idlest = other->allocations + other->frees < idlest->allocations + idlest->frees ? other
                                                                                         : idlest;
    }
    if (row.allocations + row.frees > idlest->allocations + idlest->frees) {
        keep_ended_thread((size_t)(idlest - header->ended), row);
    }
}
