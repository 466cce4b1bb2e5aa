// Counting by site. A site's counts are the sum of its tallies, of which there are three sorts:
//
// - The thread that first allocates at a site owns its first tally.
// - All other threads count in one shared tally, with atomic instructions.
// - A thread that keeps returning to a shared tally gets one of its own, while a budget lasts.
//
// No count ever moves from one tally to another, so the sums are right at any moment. A tally saves
// its live bytes when it is first touched after a new peak (ledger/counts.h).
#pragma once

#include "ledger/counts.h"
#include "ledger/index.h"

// A thread gets a tally of its own at every so many uses of shared ones. Its busiest sites are the
// likeliest to be chosen.
#define SHARED_USES_PER_TALLY 128

// Each thread may have TALLIES_PER_THREAD such tallies. Beyond that, all threads draw on
// SPARE_TALLIES.
#define TALLIES_PER_THREAD 128
#define SPARE_TALLIES 65536

// A tally keeps the range of its sizes up to this one, and its detail that of larger ones.
#define TALLY_LARGEST_USUAL INT16_MAX

// What a thread finds its tallies by.
typedef struct {
    Index index;    // all but the sites' first tallies
    uint32_t owner; // its number in first tallies, or TALLY_OWNER_UNNUMBERED
    uint32_t shared_uses;
} ThreadTallies;

// Whether a site's blocks may be chosen, as for guard pages. The ledger's lock is held meanwhile.
typedef bool SiteQuestion(uint32_t site);

// At the start, and again in a fork child that counts afresh, after ledger_sites_start. Every
// thread's tallies must then be opened anew. False if there was no room.
bool tallies_start(SiteQuestion *may_choose);

// One caller at a time.
void tallies_open(ThreadTallies *mine);

FAST_PATH Tally *tally_at(uint32_t index) {
    return ledger_row(TABLE_TALLIES, index);
}

static inline bool tally_is_inherited(uint32_t index) {
    return index < ledger.header->first_own_tally;
}

FAST_PATH bool tally_is_shared(const Tally *tally) {
    return tally->owner == TALLY_OWNER_NONE;
}

// These give the tally in which a thread counts, which is the stackless site's if there is no room.
uint32_t tally_for_site(ThreadTallies *mine, uint32_t site);
// For a thread that knows the shared tally of a site already.
uint32_t tally_instead_of_shared(ThreadTallies *mine, uint32_t shared);
// For freeing a block that another thread counted in `theirs`. It counts the free as remote.
Tally *tally_for_remote_free(ThreadTallies *mine, LedgerThread *thread, uint32_t theirs);

// For a site that is being added, with the ledger's lock held. 0 if the thread cannot have it.
uint32_t tally_add_first(const ThreadTallies *mine, uint32_t site);

FAST_PATH void tally_raise(const Tally *tally, uint64_t *count, uint64_t amount) {
    if (UNLIKELY(tally_is_shared(tally))) {
        ATOMIC_ADD(*count, amount);
    } else {
        *count += amount;
    }
}

FAST_PATH void tally_touch(Tally *tally) {
    uint32_t peak_number = LOAD_RELAXED(latest_peak.value);
    if (UNLIKELY(LOAD_RELAXED(tally->peak_number) != peak_number)) {
        STORE_RELAXED(tally->peak_number, peak_number);
        STORE_RELAXED(tally->at_peak, LOAD_RELAXED(tally->allocated) - LOAD_RELAXED(tally->freed));
    }
}

void tally_add_detail(Tally *tally);

static inline void tally_need_detail(Tally *tally) {
    if (UNLIKELY(LOAD_ACQUIRE(tally->detail) == 0)) {
        tally_add_detail(tally);
    }
}

// Follows tally_need_detail. If that found no room, this is the blank row, which nothing reads.
FAST_PATH TallyDetail *tally_detail(const Tally *tally) {
    return ledger_row(TABLE_DETAILS, LOAD_RELAXED(tally->detail));
}

FAST_PATH void counts_add_sized_allocation(LedgerThread *thread, size_t size) {
    thread->sizes[floor_log2(size | 1)]++;
    counts_add_allocation(thread, size);
}

FAST_PATH void tally_widen_sizes(Tally *tally, size_t size) {
    if (size > TALLY_LARGEST_USUAL) {
        TallyDetail *detail = tally_detail(tally);
        detail->smallest = MIN(detail->smallest, size);
        detail->largest = MAX(detail->largest, size);
        return;
    }
    size_t past = MAX((size_t)tally->least_usual + tally->usual_count, size + 1);
    size_t least = tally->usual_count != 0 ? MIN(tally->least_usual, size) : size;
    tally->least_usual = (uint16_t)least;
    tally->usual_count = (uint16_t)(past - least);
}

// Makes no call. The tally is the thread's own, and has its detail if the size is large.
FAST_PATH void tally_add_own_allocation(Tally *tally, LedgerThread *thread, size_t size) {
    if (UNLIKELY(size - tally->least_usual >= tally->usual_count)) {
        tally_widen_sizes(tally, size);
    }
    tally_touch(tally);
    tally->allocations++;
    tally->allocated += size;
    counts_add_sized_allocation(thread, size);
}

// For any tally and size.
void tally_add_allocation(Tally *tally, LedgerThread *thread, size_t size);

FAST_PATH void tally_add_free(Tally *tally, LedgerThread *thread, size_t size, bool is_temporary) {
    tally_touch(tally);
    if (UNLIKELY(tally_is_shared(tally))) {
        ATOMIC_ADD(tally->frees, 1);
        ATOMIC_ADD(tally->freed, size);
        ATOMIC_ADD(tally->temporary, is_temporary);
    } else {
        tally->frees++;
        tally->freed += size;
        tally->temporary += is_temporary;
    }
    counts_add_free(thread, size);
}

// What a realloc did, besides one allocation and one free.
typedef struct {
    bool has_grown;
    bool has_moved;
    bool is_repeat; // the block had this site already
    size_t copied;
} Resizing;

// `tally` is NULL, or has been through tally_need_detail.
FAST_PATH void counts_add_resize(LedgerThread *thread, Tally *tally, Resizing resizing) {
    thread->grows += resizing.has_grown;
    thread->moves += resizing.has_moved;
    thread->copied += resizing.copied;
    if (tally != NULL) {
        TallyDetail *detail = tally_detail(tally);
        tally_raise(tally, &detail->grows, resizing.has_grown);
        tally_raise(tally, &detail->repeats, resizing.is_repeat);
        tally_raise(tally, &detail->moves, resizing.has_moved);
        tally_raise(tally, &detail->copied, resizing.copied);
    }
}

// A sampled block has been freed. It stands for `weight` blocks.
void tally_add_lifetime(Tally *tally, uint64_t lifetime, uint32_t weight);
