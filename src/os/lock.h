// A mutex that needs no set-up and no libc. The order in which locks are taken is the order of
// core_each_lock. The reporter's lock comes last: a report takes no other, so that it can run on
// top of an interrupted malloc.
#pragma once

#include <stdint.h>

#include "base/compiler.h"
#include "os/residue.h"

typedef enum { LOCK_FREE, LOCK_HELD, LOCK_CONTENDED } LockState;

typedef struct {
    uint32_t state;
} Lock;

void lock_wait(Lock *lock);

// Takes the lock, or gives up after about `patience` nanoseconds.
bool lock_acquire_within(Lock *lock, uint64_t patience);

// Sleeps while `*word` is `expected`, for at most `timeout` nanoseconds unless that is 0.
void futex_wait(uint32_t *word, uint32_t expected, uint64_t timeout);
void futex_wake(uint32_t *word, int waiters);

static inline bool lock_try(Lock *lock) {
    uint32_t expected = LOCK_FREE;
    return __atomic_compare_exchange_n(&lock->state, &expected, LOCK_HELD, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

static inline void lock_acquire(Lock *lock) {
    residue_note_depth();
    if (UNLIKELY(!lock_try(lock))) {
        lock_wait(lock);
    }
}

static inline void lock_release(Lock *lock) {
    if (UNLIKELY(__atomic_exchange_n(&lock->state, LOCK_FREE, __ATOMIC_RELEASE) ==
                 LOCK_CONTENDED)) {
        futex_wake(&lock->state, 1);
    }
}

// Makes every running thread pass a memory barrier, so that they need none of their own. False if
// the system will not.
bool barrier_on_all_threads(void);

// Each module that has locks offers `module_each_lock(action)`, through which fork takes them all
// and releases them again.
typedef void LockAction(Lock *lock);
