#include "reporting/heap_pause.h"

#include "base/numbers.h"
#include "heap/hash.h"
#include "os/libc.h"
#include "os/process.h"
#include "reporting/run.h"
#include "trace/exports.h"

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

void heap_pause_begin(HeapPause *pause, const Reporter *reporter) {
    *pause = (HeapPause){.is_on = true};
    if (!process_is_single_threaded()) {
        world_stop(&pause->world, process_own_id(), reporter->thread,
                   exports_next(LIBC_THREAD_COUNT), reporter->arena);
    }
    // Threads that still run must at least not dissolve the puddles that are being read.
    if (pause->world.missed != 0 || pause->world.is_uncounted) {
        hash_each_lock(try_to_hold);
    }
    address_space_open(&pause->space, reporter->arena);
    if (pause->space.list == NULL && reporter->arena->exhausted && reporter_give_up_mappings()) {
        reporter->arena->exhausted = false;
        address_space_close(&pause->space);
        address_space_open(&pause->space, reporter->arena);
    }
}

void heap_pause_end(HeapPause *pause, Resumption resumption) {
    if (!pause->is_on) {
        return;
    }
    pause->is_on = false;
    address_space_close(&pause->space);
    if (held != NULL) {
        lock_release(held);
        held = NULL;
    }
    if (pause->world.threads != NULL) {
        world_resume(resumption);
    }
}
