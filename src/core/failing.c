#include "core/failing.h"

#include "core/choice.h"
#include "core/policy.h"
#include "core/stacks.h"
#include "ledger/odd_calls.h"

bool failing_is_on;

static THREAD_LOCAL bool expects_repeat;

// The live bytes are those ever granted less those ever freed. Both sums only grow, so a stale one
// of the frees errs on the safe side, and is brought up to date only when it would cause a refusal.
// That keeps the limit exact between threads, with no lock and no work for free.
static uint64_t granted;
static uint64_t freed_lately;

void failing_start(bool allowed) {
    failing_is_on = allowed && (active_options.fail.enabled || active_options.heap_limit != 0);
    granted = failing_is_on ? ledger_totals().allocated : 0;
    freed_lately = 0;
}

static bool fits_limit(uint64_t before, uint64_t freed, size_t growth) {
    uint64_t live = before - MIN(freed, before);
    return growth <= active_options.heap_limit - MIN(live, active_options.heap_limit);
}

// A resize counts as a new block and a free, but needs room only for what it adds.
static bool grant(size_t size, size_t old_size) {
    size_t growth = size - MIN(old_size, size);
    for (;;) {
        uint64_t before = LOAD_ACQUIRE(granted);
        if (!fits_limit(before, LOAD_RELAXED(freed_lately), growth)) {
            uint64_t freed = ledger_totals().freed;
            STORE_RELAXED(freed_lately, freed);
            if (!fits_limit(before, freed, growth)) {
                return false;
            }
        }
        if (__atomic_compare_exchange_n(&granted, &before, before + size, true, __ATOMIC_ACQ_REL,
                                        __ATOMIC_RELAXED)) {
            return true;
        }
    }
}

bool failing_refuses(Thread *thread, const Tally *tally, size_t size, size_t old_size) {
    if (expects_repeat) {
        expects_repeat = false;
        return true;
    }
    OddCallRow failure = {.oddity = ODD_CHOSEN_TO_FAIL, .size = size};
    if (!choice_takes(TREATMENT_FAIL, thread, tally, size)) {
        if (active_options.heap_limit == 0 || grant(size, old_size)) {
            return false;
        }
        failure.oddity = ODD_OVER_HEAP_LIMIT;
        failure.other = active_options.heap_limit;
    }
    bool has_whole_stack = is_checking() && (!is_watching() || active_options.fail.site_count != 0);
    failure.site = has_whole_stack ? tally->site : stacks_site_here(thread);
    ledger_count_odd_call(failure);
    return true;
}

void failing_correct(int64_t bytes) {
    if (failing_is_on) {
        ATOMIC_ADD(granted, (uint64_t)bytes);
    }
}

void failing_expect_repeat(void) {
    expects_repeat = failing_is_on;
}
