#include "runtime/standstill.h"

#include "base/numbers.h"
#include "heap/hash.h"
#include "log/run.h"
#include "os/process.h"

#define LOCK_ATTEMPTS 20

static Lock *held;

// If the lock never comes free, its holder is stopped, which serves as well.
static void try_to_hold(Lock *lock) {
    for (int i = 0; held == NULL && i < LOCK_ATTEMPTS; i++) {
        if (lock_try(lock)) {
            held = lock;
        } else {
            futex_wait(&lock->state, LOAD_RELAXED(lock->state), MILLISECOND);
        }
    }
}

void standstill_begin(Standstill *standstill, const Reporter *reporter) {
    *standstill = (Standstill){.is_on = true};
    if (!process_is_single_threaded()) {
        world_stop(&standstill->world, run.pid, reporter->thread, reporter->arena);
    }
    // Threads that still run must at least not dissolve the puddles that are being read.
    if (standstill->world.missed != 0 || standstill->world.is_uncounted) {
        hash_each_lock(try_to_hold);
    }
    address_space_open(&standstill->space, reporter->arena);
    if (standstill->space.list == NULL && reporter->arena->exhausted &&
        reporter_give_up_mappings()) {
        reporter->arena->exhausted = false;
        address_space_close(&standstill->space);
        address_space_open(&standstill->space, reporter->arena);
    }
}

void standstill_end(Standstill *standstill, Resumption resumption) {
    if (!standstill->is_on) {
        return;
    }
    standstill->is_on = false;
    address_space_close(&standstill->space);
    if (held != NULL) {
        lock_release(held);
        held = NULL;
    }
    if (standstill->world.threads != NULL) {
        world_resume(resumption);
    }
}
