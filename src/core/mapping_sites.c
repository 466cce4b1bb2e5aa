#include "core/mapping_sites.h"

#include <string.h>

#include "core/record_extension.h"
#include "core/stacks.h"
#include "core/stuck_locks.h"
#include "ledger/mapped.h"
#include "options/active.h"
#include "os/own_memory.h"
#include "trace/rules.h"

// There are as many spare walks as calls were ever under way at once.
typedef struct SpareWalk {
    struct SpareWalk *next;
    Lock in_use;
    const void *last_user;
    Walk walk;
} SpareWalk;

static SpareWalk *spare_walks;

// Only its address is used, which tells threads apart without a system call.
static THREAD_LOCAL char this_thread;

static void each_lock_for_site(LockAction *action) {
    stacks_each_lock(action);
    rules_each_lock(action);
    extensions_each_lock(action);
    action(&ledger_lock);
    own_each_lock(action);
}

bool mapping_sites_are_at_hand(void) {
    return !locks_are_stuck(each_lock_for_site);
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
    if (spare->last_user != &this_thread) {
        spare->last_user = &this_thread;
        memset(&spare->walk.reader, 0, sizeof spare->walk.reader);
    }
    if (ledger.header->unmeasured_reason != 0) {
        stacks_forget_modules(); // the loader frees through the program's own malloc
    }
    walk_stack(&spare->walk, caller, active_options.depth);
    uint32_t site = stacks_site_of_walk(&spare->walk, call, current_thread);
    lock_release(&spare->in_use);
    return site != ledger.header->stackless_site ? ledger_mapped_number(site) : 0;
}
