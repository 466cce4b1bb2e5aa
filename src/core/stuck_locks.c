#include "core/stuck_locks.h"

#include "base/numbers.h"
#include "os/clock.h"
#include "os/process.h"

// Long enough for a holder that has only lost its processor.
#define LOCK_PATIENCE (200 * MILLISECOND)

// Calls that follow each other this closely wait only once for a stuck lock.
#define SAME_BURST (10 * MILLISECOND)

// The lock that this thread last waited for in vain, and when it last saw it held.
static THREAD_LOCAL const Lock *stuck;
static THREAD_LOCAL uint64_t stuck_at;

// With one thread, the holder can only be the code that this call interrupted.
static void wait_until_free(Lock *lock) {
    if (stuck != NULL || LOAD_RELAXED(lock->state) == LOCK_FREE) {
        return;
    }
    if (!process_is_single_threaded() && lock_acquire_within(lock, LOCK_PATIENCE)) {
        lock_release(lock);
    } else {
        stuck = lock;
    }
}

bool locks_are_stuck(LockList *each_lock) {
    if (stuck != NULL &&
        (LOAD_RELAXED(stuck->state) == LOCK_FREE || clock_monotonic() > stuck_at + SAME_BURST)) {
        stuck = NULL;
    }
    each_lock(wait_until_free);
    stuck_at = stuck != NULL ? clock_monotonic() : 0;
    return stuck != NULL;
}
