#include "core/release.h"

#include <sys/mman.h>

#include "core/errors.h"
#include "core/foreign.h"
#include "core/large_quarantine.h"
#include "heap/large.h"
#include "os/residue.h"

static_assert(WALL_CHUNKED_CAPACITY <= QUARANTINE_SMALL_STRIDE,
              "a quick release holds slots in the thread's batch");

bool release_find_anywhere(Thread *thread, const void *pointer, Block *block) {
    if (LIKELY(block_containing((uintptr_t)pointer, &thread->counts->second_probes, block) &&
               block->start == pointer && record_is_live(block_record(*block)))) {
        return true;
    }
    errors_report_bad_pointer(thread, pointer);
    return false;
}

// glibc would unmap such a block, so the program need not have undone its mprotect.
static void unprotect(Puddle *puddle) {
    pages_protect(puddle->extent.base, puddle->extent.size, PROT_READ | PROT_WRITE);
    puddle->large.is_protected = false;
}

void release_check_closely(Thread *thread, const Claim *claim, Block block) {
    if (UNLIKELY(block_is_large(block) && block.puddle->large.is_protected)) {
        unprotect(block.puddle);
    }
    Record record = block_record(block);
    SizedBlock sized = block_sized(block, record, block_size(block, record));
    if (is_checking()) {
        errors_check_claim(thread, claim, sized);
    }
    if (has_walls() && UNLIKELY(!block_walls_are_intact(sized))) {
        damage_inspect_walls(block, &errors_inspection);
    }
}

void release_large(Block block, Record freed) {
    Puddle *puddle = block.puddle;
    Policy policy = active_policy();
    if (puddle->large.is_guarded) {
        block_set_record(block, freed);
        guard_retire(puddle);
        return;
    }
    block_set_record(block, record_of_state(SLOT_BUSY));
    bool may_hollow =
        policy.has_quarantine && policy.has_freed_fill && puddle->extent.basin == NULL;
    // Pages that the system will get back need no fill, and many pages should not wait unused.
    if (may_hollow && !extent_is_worth_keeping(puddle->extent)) {
        large_hollow(puddle, false);
    }
    if (!puddle->large.is_hollow) {
        puddle->large.resident = policy.has_freed_fill
                                     ? paint_freed_range(block, puddle->large.size)
                                     : puddle->large.size;
    }
    if (may_hollow && !puddle->large.is_hollow &&
        puddle->large.resident > active_options.quarantine) {
        large_hollow(puddle, true);
    }
    block_set_record(block, freed);
    if (policy.has_quarantine) {
        large_quarantine_add(puddle);
    } else {
        large_quarantine_destroy(puddle);
    }
}

static void leave_quarantine(Quarantined held, void *thread) {
    cache_put(&((Thread *)thread)->cache, held.bin, (Slot){held.block, held.record});
}

void release_hold_slowly(Thread *thread, Quarantined held) {
    quarantine_hold_by_bytes(&thread->quarantine, held, leave_quarantine, thread);
}

SLOW_PATH static void *pass_on(Thread *thread, unsigned bin, Slot slot) {
    if (active_options.quarantine != 0 && quarantine_needs_exchange(&thread->quarantine)) {
        quarantine_exchange(&thread->quarantine);
    }
    if (slot.block != NULL) {
        cache_put(&thread->cache, bin, slot);
    }
    return NULL;
}

void release_pass_on(Thread *thread, unsigned bin, Slot slot) {
    WITHOUT_RESIDUE(pass_on(thread, bin, slot));
}

void release_quarantine(Thread *thread) {
    if (active_policy().has_quarantine) {
        quarantine_drain(&thread->quarantine, leave_quarantine, thread);
    }
}

void release_shared_quarantine(Thread *thread) {
    if (active_policy().has_quarantine) {
        quarantine_drain_lanes(&thread->quarantine, leave_quarantine, thread);
    }
}

SLOW_PATH static void *release_checking(Thread *thread, void *pointer, const Claim *claim) {
    residue_note_depth();
    release(debug_mode(), thread, pointer, claim);
    return NULL;
}

SLOW_PATH static void *enter_and_release(void *pointer, const Claim *claim, Caller caller) {
    if (is_foreign(pointer)) {
        foreign_heap.release(pointer);
        return NULL;
    }
    Thread *thread = thread_enter(claim->call);
    if (thread != NULL && is_checking()) {
        thread->release_site = stacks_release_site(thread, caller);
        release_checking(thread, pointer, claim);
    } else if (thread != NULL) {
        release(FAST_MODE, thread, pointer, claim);
    }
    thread_leave(thread);
    return NULL;
}

void release_block(void *pointer, const Claim *claim, Caller caller) {
    if (fast_mode_thread != NULL) {
        enter_and_release(pointer, claim, caller);
    } else {
        WITHOUT_RESIDUE(enter_and_release(pointer, claim, caller));
    }
}

SLOW_PATH static void *release_from_site(void *pointer, const Claim *claim) {
    if (is_foreign(pointer)) {
        foreign_heap.release(pointer);
        return NULL;
    }
    return release_checking(debug_mode_thread, pointer, claim);
}

void release_block_at(void *pointer, const Claim *claim) {
    WITHOUT_RESIDUE(release_from_site(pointer, claim));
}
