#include "os/lock.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <time.h>

#include "base/numbers.h"
#include "os/arch.h"
#include "os/system_call.h"

// Critical sections are short, so a holder that is running is usually done within this many.
#define SPINS 100

void futex_wait(uint32_t *word, uint32_t expected, uint64_t timeout) {
    struct timespec limit = {(time_t)(timeout / SECOND), (long)(timeout % SECOND)};
    SYSTEM_CALL(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, timeout != 0 ? &limit : NULL);
}

void futex_wake(uint32_t *word, int waiters) {
    SYSTEM_CALL(SYS_futex, word, FUTEX_WAKE_PRIVATE, waiters);
}

void lock_wait(Lock *lock) {
    for (int spin = 0; spin < SPINS; spin++) {
        if (LOAD_RELAXED(lock->state) == LOCK_FREE && lock_try(lock)) {
            return;
        }
        arch_pause();
    }
    while (__atomic_exchange_n(&lock->state, LOCK_CONTENDED, __ATOMIC_ACQUIRE) != LOCK_FREE) {
        futex_wait(&lock->state, LOCK_CONTENDED, 0);
    }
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
