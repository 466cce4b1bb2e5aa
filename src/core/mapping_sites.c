#include "core/mapping_sites.h"

#include <string.h>

#include "core/marks.h"
#include "core/python_stacks.h"
#include "core/record_extension.h"
#include "core/stacks.h"
#include "ledger/mapped.h"
#include "ledger/sites.h"
#include "options/active.h"
#include "os/clock.h"
#include "os/own_memory.h"
#include "os/process.h"
#include "trace/rules.h"

// Long enough for a holder that has only lost its processor.
#define LOCK_PATIENCE (200 * MILLISECOND)

// There are as many as calls were ever under way at once.
typedef struct SpareWalk {
    struct SpareWalk *next;
    Lock in_use;
    const void *last_user;
    Walk walk;
} SpareWalk;

static SpareWalk *spare_walks;

// The lock that this thread last waited for in vain, and when it last saw it held. The calls that
// follow closely do not wait for it again.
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

bool mapping_sites_are_at_hand(void) {
    const uint64_t memory = 10 * MILLISECOND;
    if (stuck != NULL &&
        (LOAD_RELAXED(stuck->state) == LOCK_FREE || clock_monotonic() > stuck_at + memory)) {
        stuck = NULL;
    }
    stacks_each_lock(wait_until_free);
    rules_each_lock(wait_until_free);
    extensions_each_lock(wait_until_free);
    wait_until_free(&ledger_lock);
    own_each_lock(wait_until_free);
    stuck_at = stuck != NULL ? clock_monotonic() : 0;
    return stuck == NULL;
}

static SpareWalk *borrow_walk(void) {
    for (SpareWalk *spare = LOAD_ACQUIRE(spare_walks); spare != NULL; spare = spare->next) {
        if (lock_try(&spare->in_use)) {
            return spare;
        }
    }
    SpareWalk *spare = own_allocate(sizeof *spare);
    if (spare != NULL) {
        spare->in_use.state = LOCK_HELD;
        while (!__atomic_compare_exchange_n(&spare_walks, &spare->next, spare, false,
                                            __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
        }
    }
    return spare;
}

uint32_t mapping_sites_find(Call call, Caller caller) {
    SpareWalk *spare = borrow_walk();
    if (spare == NULL) {
        return 0;
    }
    // The pages that were readable on another thread's stack may be gone by now.
    if (spare->last_user != (const void *)&stuck) {
        spare->last_user = (const void *)&stuck;
        memset(&spare->walk.reader, 0, sizeof spare->walk.reader);
    }
    Walk *walk = &spare->walk;
    walk_stack(walk, caller, active_options.depth);
    python_stacks_weave(walk);
    SiteKey key = {.frames = walk->frames,
                   .frame_count = walk->frame_count,
                   .call = call,
                   .flags = walk->is_cut ? SITE_IS_CUT : 0,
                   .mark = current_thread != NULL ? marks_text(&current_thread->marks) : 0};
    uint32_t site = ledger_site(&key, NULL);
    lock_release(&spare->in_use);
    return site != ledger.header->stackless_site ? ledger_mapped_number(site) : 0;
}
