#include "core/large_quarantine.h"

#include "core/errors.h"
#include "heap/large.h"

#define HELD_LIMIT 64

// Pages that are not in memory cost only addresses, which count for this much less.
#define ADDRESS_DISCOUNT 256

static Lock lock;
static Puddle *held[HELD_LIMIT];
static size_t first;
static size_t count;
static size_t total_cost;

static size_t cost_of(const Puddle *puddle) {
    if (puddle->extent.basin != NULL) {
        return puddle->extent.size;
    }
    return puddle->extent.size / ADDRESS_DISCOUNT +
           (puddle->large.is_hollow ? 0 : puddle->large.resident);
}

void large_quarantine_destroy(Puddle *puddle) {
    if (is_checking()) {
        damage_inspect_fill(block_at(puddle, 0), &errors_inspection);
    }
    errors_remember_puddle(puddle);
    large_destroy(puddle);
}

// With the lock held.
static Puddle *take_oldest(void) {
    Puddle *oldest = held[first++ % HELD_LIMIT];
    count--;
    total_cost -= cost_of(oldest);
    return oldest;
}

static void release_down_to(size_t budget, size_t fewest) {
    for (;;) {
        lock_acquire(&lock);
        Puddle *oldest = count > fewest && total_cost > budget ? take_oldest() : NULL;
        lock_release(&lock);
        if (oldest == NULL) {
            return;
        }
        large_quarantine_destroy(oldest);
    }
}

void large_quarantine_add(Puddle *puddle) {
    // The program's own next mmap might need those addresses.
    if (puddle->extent.basin == NULL && pages_limit() != SIZE_MAX) {
        large_quarantine_destroy(puddle);
        return;
    }
    lock_acquire(&lock);
    Puddle *displaced = count == HELD_LIMIT ? take_oldest() : NULL;
    held[(first + count++) % HELD_LIMIT] = puddle;
    total_cost += cost_of(puddle);
    lock_release(&lock);
    if (displaced != NULL) {
        large_quarantine_destroy(displaced);
    }
    release_down_to(active_options.quarantine, 1);
}

void large_quarantine_release_all(void) {
    release_down_to(0, 0);
}

void large_quarantine_each_lock(LockAction *action) {
    action(&lock);
}
