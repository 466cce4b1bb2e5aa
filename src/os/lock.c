#include "os/lock.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <time.h>

#include "base/numbers.h"
#include "os/arch.h"
#include "os/clock.h"
#include "os/system_call.h"

// Critical sections are short, so a holder that is running is usually done within this many spins.
#define SPINS 100

void futex_wait(uint32_t *word, uint32_t expected, uint64_t timeout) {
    struct timespec limit = {(time_t)(timeout / SECOND), (long)(timeout % SECOND)};
    SYSTEM_CALL(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, timeout != 0 ? &limit : NULL);
}

void futex_wake(uint32_t *word, int waiters) {
    SYSTEM_CALL(SYS_futex, word, FUTEX_WAKE_PRIVATE, waiters);
}

static bool spin_for(Lock *lock) {
    for (int spin = 0; spin < SPINS; spin++) {
        if (LOAD_RELAXED(lock->state) == LOCK_FREE && lock_try(lock)) {
            return true;
        }
        arch_pause();
    }
    return false;
}

void lock_wait(Lock *lock) {
    if (spin_for(lock)) {
        return;
    }
    while (__atomic_exchange_n(&lock->state, LOCK_CONTENDED, __ATOMIC_ACQUIRE) != LOCK_FREE) {
        futex_wait(&lock->state, LOCK_CONTENDED, 0);
    }
}

// Both the naps and the time must be spent. A signal or a sandbox can cut each nap short, and the
// clock runs on while the whole process is stopped.
bool lock_acquire_within(Lock *lock, uint64_t patience) {
    const unsigned least_naps = 8;
    if (spin_for(lock)) {
        return true;
    }
    uint64_t began = clock_monotonic();
    for (unsigned naps = 0;
         __atomic_exchange_n(&lock->state, LOCK_CONTENDED, __ATOMIC_ACQUIRE) != LOCK_FREE; naps++) {
        if (naps >= least_naps && (began == 0 || clock_monotonic() - began >= patience)) {
            return false;
        }
        futex_wait(&lock->state, LOCK_CONTENDED, patience / least_naps);
    }
    return true;
}

bool barrier_on_all_threads(void) {
#ifdef __SANITIZE_THREAD__
    return false; // ThreadSanitizer would not know of it, and would report what it orders
#else
    return SYSTEM_CALL(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0 ||
           (SYSTEM_CALL(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0 &&
            SYSTEM_CALL(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0);
#endif
}
