#include "heap/purge.h"

#include "base/numbers.h"
#include "heap/pool.h"

// A sweep visits every puddle with a free slot, so the growth between two is a share of the heap.
#define LEAST_GROWTH (2 * MIB)
#define GROWTH_ONE_IN 128

// A restored page is growth too. Counted in full, purging and restoring would keep each other
// going.
#define RESTORED_ONE_IN 4

static size_t next_sweep = 2 * LEAST_GROWTH; // in terms of extents_fresh_total

static size_t page_number(const Puddle *puddle, uintptr_t address) {
    return (address - (uintptr_t)puddle->extent.base) >> __builtin_ctzl(page_size());
}

static bool is_page_purged(const Puddle *puddle, size_t page) {
    return (LOAD_ACQUIRE(puddle->purged[page / 64]) >> (page % 64) & 1) != 0;
}

// The change is atomic, because a report may read the `purged` bits at any moment.
static void mark_page(Puddle *puddle, size_t page, bool is_purged) {
    if (is_page_purged(puddle, page) != is_purged) {
        __atomic_xor_fetch(&puddle->purged[page / 64], (uint64_t)1 << (page % 64),
                           __ATOMIC_SEQ_CST);
    }
}

bool puddle_is_purged(const Puddle *puddle, Range range) {
    if (puddle->pool == NULL || !puddle_has_purged_pages(puddle)) {
        return false;
    }
    for (size_t page = page_number(puddle, range.start); page <= page_number(puddle, range.end - 1);
         page++) {
        if (is_page_purged(puddle, page)) {
            return true;
        }
    }
    return false;
}

void purge_undo(Puddle *puddle, size_t index) {
    const SlotFormat *format = pools_slot_format();
    Range slot = puddle_slot_and_gaps(puddle, index);
    for (uintptr_t at = round_down(slot.start, page_size()); at < slot.end; at += page_size()) {
        if (!is_page_purged(puddle, page_number(puddle, at))) {
            continue;
        }
        if (format->restore != NULL) {
            format->restore(puddle, (Range){at, at + page_size()});
        }
        mark_page(puddle, page_number(puddle, at), false);
        extents_note_fresh(page_size() / RESTORED_ONE_IN);
    }
}

// The whole pages under slots `first` to `past` - 1, short of the next slot's front gap.
static Range pages_under(const Puddle *puddle, size_t first, size_t past) {
    uintptr_t start = (uintptr_t)(first != 0 ? puddle_block(puddle, first) : puddle->extent.base);
    uintptr_t end = past != puddle->slot_count
                        ? (uintptr_t)puddle_block(puddle, past) - pools_slot_format()->gap
                        : (uintptr_t)puddle->extent.base + puddle->extent.size;
    Range pages = {round_up(start, page_size()), round_down(end, page_size())};
    while (pages.start < pages.end && is_page_purged(puddle, page_number(puddle, pages.start))) {
        pages.start += page_size();
    }
    return pages;
}

static bool purge_run(Puddle *puddle, size_t first, size_t past) {
    Range pages = pages_under(puddle, first, past);
    if (pages.start >= pages.end) {
        return false;
    }
    if (pools_slot_format()->inspect_slots != NULL) {
        pools_slot_format()->inspect_slots(puddle, first, past);
    }
    for (uintptr_t at = pages.start; at < pages.end; at += page_size()) {
        mark_page(puddle, page_number(puddle, at), true);
    }
    // If the system refuses, as it does for locked pages, restoring them later does no harm.
    return extent_purge(puddle->extent, pages);
}

static bool is_set(const uint64_t *map, size_t index) {
    return (map[index / 64] >> (index % 64) & 1) != 0;
}

static bool purge_loan(SlotLoan *loan) {
    bool has_purged = false;
    for (size_t first = 0, past; first < loan->puddle->slot_count; first = past + 1) {
        for (past = first; past < loan->puddle->slot_count && is_set(loan->free_map, past);) {
            past++;
        }
        has_purged |= past != first && purge_run(loan->puddle, first, past);
    }
    return has_purged;
}

static bool is_neglected(Puddle *puddle) {
    if (puddle->disuse == DISUSE_NONE) {
        puddle->disuse = DISUSE_NOTICED;
        return false;
    }
    // Slots that were never used are not worth splitting a huge page for.
    size_t unused =
        puddle->stride <= LARGEST_DENSE_STRIDE ? puddle->slot_count - puddle->carved : 0;
    return puddle->disuse == DISUSE_NOTICED &&
           puddle->free_count - unused >= puddle->slot_count / 2;
}

static bool is_unpurged(Puddle *puddle) {
    return puddle->disuse != DISUSE_PURGED;
}

static bool sweep(bool (*is_wanted)(Puddle *puddle)) {
    bool has_purged = false;
    for (Pool *pool = class_pools; pool < class_pools + CLASS_COUNT; pool++) {
        for (unsigned shard = 0; shard < SHARD_COUNT; shard++) {
            SlotLoan loan;
            for (loan_begin(&loan, pool, shard); loan_next(&loan, is_wanted);) {
                has_purged |= purge_loan(&loan);
            }
        }
    }
    return has_purged;
}

void purge_if_heap_has_grown(void) {
    size_t due = LOAD_RELAXED(next_sweep);
    size_t fresh = extents_fresh_total();
    if (UNLIKELY(fresh >= due) &&
        __atomic_compare_exchange_n(&next_sweep, &due,
                                    fresh + MAX(LEAST_GROWTH, extents_in_basins() / GROWTH_ONE_IN),
                                    false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        sweep(is_neglected);
    }
}

bool purge_all(void) {
    return sweep(is_unpurged);
}
