// The one release: find the block, check it, count it, and send it on its way to reuse. Each step
// is also one of resize's.
#pragma once

#include "core/accounting.h"
#include "core/painting.h"

// Any pointer but NULL, in any mode, and whatever is wrong with it.
void release_block(void *pointer, const Claim *claim, Caller caller);

// The same for a thread that has a Thread of its own, where the call and its site are noted.
void release_block_at(void *pointer, const Claim *claim);

// Empties a thread's part of the quarantine into its cache.
void release_quarantine(Thread *thread);

// The same for the parts that threads share.
void release_shared_quarantine(Thread *thread);

// The steps' partners, for what is not done inline.
bool release_find_anywhere(Thread *thread, const void *pointer, Block *block);
void release_check_closely(Thread *thread, const Claim *claim, Block block);
void release_large(Block block, Record freed);
void release_hold_slowly(Thread *thread, Quarantined held);
void release_pass_on(Thread *thread, unsigned bin, Slot slot);

// Finds the live block that starts at `pointer`. Failing that, a policy that is not quick reports
// the error. A quick one with sites leaves the test that it is live to release_check.
FAST_PATH bool release_find(Policy policy, Thread *thread, void *pointer, SizedBlock *found) {
    if (!policy.is_quick) {
        Block block;
        if (!release_find_anywhere(thread, pointer, &block)) {
            return false;
        }
        Record record = record_read(policy, block.record);
        *found = block_sized(block, record, block_size(block, record));
        return true;
    }
    size_t index;
    Puddle *puddle = hash_first_probe(pointer);
    if (UNLIKELY(puddle == NULL || !puddle_slot_starting_at(puddle, pointer, &index))) {
        return false;
    }
    void *place = record_place(policy, puddle, index);
    Record record = record_read(policy, place);
    *found = (SizedBlock){.at = {puddle, pointer, place},
                          .record = record,
                          .size = puddle->capacity - (record & RECORD_SLACK),
                          .capacity = puddle->capacity};
    return policy.has_sites || LIKELY(record_is_live(record));
}

// A policy that is not quick reports a mismatched call and damaged walls, and goes on.
FAST_PATH bool release_check(Policy policy, Thread *thread, const Claim *claim, SizedBlock block) {
    bool is_sound =
        LIKELY(!block.is_large || !block.at.puddle->large.is_protected) &&
        (!policy.has_sites ||
         (LIKELY(record_is_usual(thread, block.record, claim->call)) &&
          LIKELY(claim->size == ANY_SIZE || claim->size == block.size) && claim->alignment == 0)) &&
        (!policy.has_walls || LIKELY(block_walls_are_intact(block)));
    if (!is_sound && !policy.is_quick) {
        release_check_closely(thread, claim, block.at);
    }
    return is_sound || !policy.is_quick;
}

// Puts a freed slot in quarantine, if there is one, and the slot that leaves in the thread's cache.
FAST_PATH void release_hold(Policy policy, Thread *thread, SizedBlock block) {
    const Puddle *puddle = block.at.puddle;
    Quarantined held = {block.at.start, block.at.record, puddle->bin, puddle->stride};
    if (!policy.has_sites) {
        cache_put(&thread->cache, held.bin, (Slot){held.block, held.record});
        return;
    }
    if (policy.has_quarantine && !policy.is_quick && held.stride > QUARANTINE_SMALL_STRIDE) {
        release_hold_slowly(thread, held);
        return;
    }
    if (policy.has_quarantine) {
        held = quarantine_swap(&thread->quarantine, held);
    }
    Slot slot = {held.block, held.record};
    if (policy.has_quarantine) {
        slot_fetch(slot); // it is the next to be used
    }
    if ((policy.has_quarantine && UNLIKELY(quarantine_needs_exchange(&thread->quarantine))) ||
        (LIKELY(!policy.has_quarantine || slot.block != NULL) &&
         UNLIKELY(!cache_try_put(&thread->cache, held.bin, slot)))) {
        release_pass_on(thread, held.bin, slot);
    }
}

// Under a quick policy that has sites, the block is small.
FAST_PATH void release_dispose(Policy policy, Thread *thread, SizedBlock block) {
    Record freed = record_once_freed(block.record, policy.has_sites ? thread->release_site : 0);
    if (block.is_large) {
        release_large(block.at, freed);
        return;
    }
    if (policy.has_freed_fill) {
        record_store(block.at.record, record_of_state(SLOT_BUSY));
        paint_freed_slot(policy, block);
    }
    record_write(policy, block.at.record, freed, false);
    release_hold(policy, thread, block);
}

FAST_PATH bool release_can_dispose(Policy policy, SizedBlock block) {
    return !policy.is_quick || LIKELY(policy.has_sites ? block_is_small(block) : !block.is_large);
}

// False if there is no such block, or if the policy is quick and the case is not the common one.
FAST_PATH bool release(Policy policy, Thread *thread, void *pointer, const Claim *claim) {
    SizedBlock block;
    if (!release_find(policy, thread, pointer, &block) || !release_can_dispose(policy, block) ||
        !release_check(policy, thread, claim, block) || !account_note_peak(policy, thread)) {
        return false;
    }
    account_release(policy, thread, block);
    release_dispose(policy, thread, block);
    return true;
}
