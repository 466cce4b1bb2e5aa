#include "heap/locking.h"

#include "base/numbers.h"

// A fork child inherits no locks.
static ZEROED_BY_FORK LockingPolicy policy;
static ZEROED_BY_FORK bool fell_short;
static size_t total; // of every puddle's `locked`

static void cover(Puddle *puddle) {
    size_t used = puddle->pool != NULL
                      ? (size_t)(puddle_block(puddle, puddle->carved) - puddle->extent.base)
                      : puddle->extent.size;
    used = round_up(used, page_size());
    if (used <= puddle->locked) {
        return;
    }
    // The block that is being handed out is not yet in the allowance, so only the bytes that were
    // locked before it count.
    if (LOAD_RELAXED(total) <= policy.allowance() &&
        pages_lock(puddle->extent.base + puddle->locked, used - puddle->locked, policy.on_fault)) {
        ATOMIC_ADD(total, used - puddle->locked);
        puddle->locked = used;
    } else {
        STORE_RELAXED(fell_short, true);
    }
}

void locking_cover(Puddle *puddle) {
    if (UNLIKELY(LOAD_ACQUIRE(policy.future))) {
        cover(puddle);
    }
}

void locking_uncover(Puddle *puddle) {
    if (UNLIKELY(puddle->locked != 0)) {
        pages_unlock(puddle->extent.base, puddle->locked);
        ATOMIC_ADD(total, -puddle->locked);
        puddle->locked = 0;
    }
}

void locking_forget(void) {
    STORE_RELAXED(policy.future, false);
    size_t cursor = 0;
    for (Puddle *puddle; (puddle = puddles_next(&cursor)) != NULL;) {
        puddle->locked = 0;
    }
    STORE_RELAXED(total, 0);
}

void locking_start(LockingPolicy wanted) {
    if (wanted.current || !locking_has_started()) {
        locking_forget();
    }
    policy.allowance = wanted.allowance;
    policy.on_fault = wanted.on_fault;
    size_t cursor = 0;
    for (Puddle *puddle; wanted.current && (puddle = puddles_next(&cursor)) != NULL;) {
        if (puddle->pool != NULL || !puddle->large.is_hollow) {
            cover(puddle);
        }
    }
    STORE_RELEASE(policy.future, wanted.future);
}

bool locking_has_started(void) {
    return LOAD_RELAXED(policy.allowance) != NULL;
}

bool locking_fell_short(void) {
    return LOAD_RELAXED(fell_short);
}
