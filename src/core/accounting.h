// Where a call comes from, and counting it there. This is all that allocate, release and resize
// know of stacks, tallies and samples.
#pragma once

#include "core/block.h"
#include "core/choice.h"
#include "core/guard.h"
#include "core/request.h"
#include "core/stacks.h"
#include "ledger/sites.h"
#include "ledger/timeline.h"

// Where a block comes from, as far as the policy keeps track.
typedef struct {
    Tally *tally;
    uint32_t sample_weight; // 0 unless its lifetime is to be measured
    bool is_special;        // its release must be seen outside the quick instances
    bool is_guarded;
} Origin;

// The release of a loader's block must be seen: see stacks_note_loader_free.
FAST_PATH bool site_is_loaders(uint32_t site) {
    return (ledger_site_at(site)->flags & SITE_IS_LOADERS) != 0;
}

Origin origin_find(Thread *thread, const Request *request, Caller caller);

// Leaves in the Thread what account_allocation will put in the block's record.
FAST_PATH void origin_note_tally(Thread *thread, Call call, uint32_t index) {
    thread->call = call;
    thread->origin_bits =
        thread->stamp | record_of_state(family_of(call)) | (Record)index << RECORD_TALLY_SHIFT;
}

// Takes a tally that was found quickly, unless the block needs special treatment.
FAST_PATH bool origin_take(Thread *thread, const Request *request, Tally *tally, uint32_t index,
                           Origin *origin) {
    if (UNLIKELY(tally->needs_care || tally->may_be_chosen)) {
        FORGET_LOADS(); // or the compiler splits the test above in two
        if (tally->needs_care || !choice_passes_over(TREATMENT_GUARD, thread, request->size)) {
            return false;
        }
    }
    origin_note_tally(thread, request->call, index);
    thread->until_pulse--;
    *origin = (Origin){.tally = tally};
    return true;
}

FAST_PATH uint64_t request_tag(const Thread *thread, const Request *request) {
    return allocation_tag(thread, request->call, request->pool != NULL ? request->pool->label : 0);
}

FAST_PATH bool origin_find_by_trail(Thread *thread, const Request *request, Caller caller,
                                    Origin *origin) {
    const Trail *trail =
        LIKELY(thread->until_pulse > 0)
            ? trail_find(&thread->allocation_trails, caller, request_tag(thread, request))
            : NULL;
    return LIKELY(trail != NULL) && origin_take(thread, request, trail->row, trail->number, origin);
}

FAST_PATH bool origin_find_by_caller(Thread *thread, const Request *request, uintptr_t pc,
                                     Origin *origin) {
    uint64_t key = recent_caller_key(pc, request_tag(thread, request));
    const RecentCaller *caller = recent_caller_at(&thread->callers, key);
    if (UNLIKELY(caller->key != key || thread->until_pulse <= 0) ||
        !stack_sampling_passes_over(thread, request->size) ||
        !origin_take(thread, request, caller->tally, caller->index, origin)) {
        return false;
    }
    thread->until_stack -= request->size;
    return true;
}

// As origin_find, for a call that the thread has seen and a block with no special treatment.
FAST_PATH bool origin_find_quickly(Thread *thread, const Request *request, Caller caller,
                                   Origin *origin) {
    return is_watching() ? origin_find_by_caller(thread, request, caller.pc, origin)
                         : origin_find_by_trail(thread, request, caller, origin);
}

// Notes the call and its site in the Thread, for a stack that the thread has seen.
FAST_PATH bool release_site_find_quickly(Thread *thread, Call call, Caller caller) {
    thread->call = call;
    if (is_watching()) {
        return true;
    }
    const Trail *trail = trail_find(&thread->release_trails, caller, release_tag(call));
    if (LIKELY(trail != NULL)) {
        thread->release_site = trail->number;
    }
    return trail != NULL;
}

// Gives the record an extension, which holds the time of the block's birth.
Record account_special_allocation(Origin origin, Record record);

// Counts a new block, and returns its `record` with the site and the thread filled in.
FAST_PATH Record account_allocation(Policy policy, Thread *thread, Origin origin, SizedBlock block,
                                    Record record) {
    if (!policy.has_sites) {
        counts_add_allocation(thread->counts, block.size);
        return record;
    }
    if (policy.is_quick) {
        tally_add_own_allocation(origin.tally, thread->counts, block.size);
    } else {
        tally_add_allocation(origin.tally, thread->counts, block.size);
    }
    thread->last_block = block.at.start;
    record |= thread->origin_bits;
    return UNLIKELY(origin.is_special) ? account_special_allocation(origin, record) : record;
}

// True of a live block that this thread allocated, in the call's family, with nothing special.
FAST_PATH bool record_is_usual(const Thread *thread, Record record, Call call) {
    return (record & call_traits[call].compared) == (thread->stamp | call_traits[call].family);
}

// The tally in which this thread counts the release of any live block, or NULL if it does not
// count. Closes the record's extension.
Tally *account_find_release_tally(Thread *thread, Block block);

// A peak can only lie just before a release. False if the policy has no time to note one.
FAST_PATH bool account_note_peak(Policy policy, Thread *thread) {
    if (!policy.is_quick) {
        counts_settle_if_due(thread->counts);
    }
    return !policy.is_quick || LIKELY(!counts_are_unsettled(thread->counts));
}

// Follows account_note_peak. Under a quick policy the block's record is usual.
FAST_PATH void account_release(Policy policy, Thread *thread, SizedBlock block) {
    if (!policy.is_quick && block.is_large) {
        timeline_advance(ledger_read_clock());
    }
    if (!policy.has_sites) {
        counts_add_free(thread->counts, block.size);
        return;
    }
    Tally *tally = policy.is_quick ? tally_at(record_tally(block.record))
                                   : account_find_release_tally(thread, block.at);
    if (policy.is_quick || tally != NULL) {
        tally_add_free(tally, thread->counts, block.size, thread->last_block == block.at.start);
    }
}

// What a realloc of `old` did, besides one release and one allocation.
FAST_PATH void account_resize(Policy policy, Thread *thread, Origin origin, SizedBlock old,
                              SizedBlock block, size_t copied) {
    if (policy.has_sites && !policy.is_quick) {
        tally_need_detail(origin.tally);
    }
    counts_add_resize(
        thread->counts, policy.has_sites ? origin.tally : NULL,
        (Resizing){.has_grown = block.size > old.size,
                   .has_moved = block.at.start != old.at.start,
                   .is_repeat = policy.has_sites && record_site(old.record) == origin.tally->site,
                   .copied = copied});
}
