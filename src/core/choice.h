// Which blocks an option such as `guard` or `fail` applies to. A site is asked about once, when a
// tally is made for it, so a block from a site that nothing wants costs only the test of one bit.
#pragma once

#include "core/thread.h"
#include "options/active.h"

FAST_PATH const BlockChoice *choice_for(Treatment treatment) {
    return treatment == TREATMENT_GUARD ? &active_options.guard : &active_options.fail;
}

// Whether any block from a ledger site may be chosen, for any treatment.
bool choices_want_site(uint32_t site);

// True if the block's size or the sample rules it out. False changes nothing.
FAST_PATH bool choice_passes_over(Treatment treatment, Thread *thread, size_t size) {
    if (size < choice_for(treatment)->smallest || size > choice_for(treatment)->largest) {
        return true;
    }
    if (thread->until_chosen[treatment] == 0) {
        return false;
    }
    thread->until_chosen[treatment]--;
    return true;
}

// Counts the block, and says whether it is chosen. `tally` is NULL in fast mode.
bool choice_takes(Treatment treatment, Thread *thread, const Tally *tally, size_t size);

// For a new Thread.
void choices_open(Thread *thread);
