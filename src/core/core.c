#include "core/core.h"

#include "core/errors.h"
#include "core/foreign.h"
#include "core/guard.h"
#include "core/items.h"
#include "core/jit_frames.h"
#include "core/large_quarantine.h"
#include "core/named_pools.h"
#include "core/presets.h"
#include "core/record_extension.h"
#include "core/stacks.h"
#include "heap/purge.h"
#include "ledger/sites.h"
#include "ledger/timeline.h"
#include "trace/rules.h"

static void paint_gaps(const Puddle *puddle, size_t first, size_t past) {
    walls_paint_gaps(puddle->slots, puddle->stride, first, past);
}

// The last chance to see what happened to its slots after they were freed.
static void inspect_emptied(Puddle *puddle) {
    if (is_checking()) {
        damage_inspect_puddle(puddle, &errors_inspection);
    }
    errors_remember_puddle(puddle);
}

static void inspect_before_purge(Puddle *puddle, size_t first, size_t past) {
    damage_inspect_slots(puddle, first, past, &errors_inspection);
}

// Only free slots lie on a purged page, so it gets their fill and their gaps back. In the middle of
// a big slot, zeros will do.
static void restore_page(const Puddle *puddle, Range page) {
    uintptr_t slots = (uintptr_t)puddle->slots;
    size_t next = (MAX(page.start, slots) - slots + puddle->stride - 1) / puddle->stride;
    bool is_at_an_edge = (uintptr_t)puddle_block(puddle, next) - WALL_GAP <= page.end;
    if (active_options.fill_freed && (is_at_an_edge || puddle->capacity <= FULLY_FILLED_SIZE)) {
        pattern_paint((char *)page.start, page.end - page.start, PATTERN_FREED);
    }
    for (char *block = puddle_block(puddle, next); has_walls() && (uintptr_t)block <= page.end;
         block += puddle->stride) {
        if ((uintptr_t)block > page.start) {
            pattern_paint(block - WALL_GAP, WALL_GAP, PATTERN_WALL);
        }
    }
}

bool core_start(void) {
    if (is_watching()) {
        active_options.walls = active_options.fill_freed = false;
        active_options.quarantine = 0;
    }
    pools_start(
        &(SlotFormat){.record_size = is_checking() ? sizeof(Record) : sizeof(FastModeRecord),
                      .gap = has_walls() ? WALL_GAP : 0,
                      .has_reach = is_checking(),
                      .prepare = has_walls() ? paint_gaps : NULL,
                      .inspect = inspect_emptied,
                      .inspect_slots = is_checking() ? inspect_before_purge : NULL,
                      .restore = is_checking() ? restore_page : NULL});
    call_traits_start();
    quarantine_start(active_options.quarantine);
    presets_start();
    stacks_start();
    jit_frames_start();
    guard_start();
    return ledger_sites_start() && threads_start();
}

// A realloc of a block that holds items has their lock throughout, and takes that of the list of
// Threads if memory runs out.
void core_each_lock(LockAction *action) {
    shared_thread_each_lock(action);
    items_each_lock(action);
    threads_each_lock(action);
    named_pools_each_lock(action);
    guard_each_lock(action);
    large_quarantine_each_lock(action);
    quarantine_each_lock(action);
    caches_each_lock(action);
    pools_each_lock(action);
    extents_each_lock(action);
    hash_each_lock(action);
    puddles_each_lock(action);
    stacks_each_lock(action);
    rules_each_lock(action);
    extensions_each_lock(action);
    action(&ledger_lock);
    own_each_lock(action);
}

void core_note_fork(bool is_heir) {
    bool counts_afresh = !is_heir;
    if (counts_afresh) {
        ledger_start_own_counts();
        stacks_forget_trails();
    }
    timeline_restart();
    threads_note_fork(counts_afresh);
}

void core_reclaim(Thread *thread) {
    large_quarantine_release_all();
    guard_release_all();
    threads_release_slots(thread);
}

bool core_trim(void) {
    Thread *thread = thread_enter(CALL_API);
    if (thread == NULL) {
        return false;
    }
    threads_flush_cache(thread);
    bool has_purged = purge_all();
    thread_leave(thread);
    return extents_trim() || has_purged;
}

SLOW_PATH static size_t usable_size(const void *pointer) {
    if (is_foreign(pointer)) {
        return foreign_heap.size(pointer);
    }
    Thread *thread = thread_enter(CALL_USABLE_SIZE);
    Block block;
    size_t size = 0;
    if (thread != NULL && release_find_anywhere(thread, pointer, &block)) {
        thread->counts->other_lookups++;
        size = block_size(block, block_record(block));
    }
    thread_leave(thread);
    return size;
}

SLOW_PATH static size_t usable_size_slowly(const void *pointer) {
    return (size_t)WITHOUT_RESIDUE((void *)usable_size(pointer));
}

FAST_PATH size_t usable_size_by(Policy policy, Thread *thread, const void *pointer) {
    SizedBlock block;
    if (thread == NULL || !release_find(quickly(policy), thread, (void *)pointer, &block) ||
        !record_is_live(block.record)) {
        return usable_size_slowly(pointer);
    }
    thread->counts->other_lookups++;
    return (size_t)residue_wipe_own_frame((void *)block.size);
}

// Some runtimes, such as Ruby's, ask this of every block.
size_t core_usable_size(const void *pointer) {
    return is_checking() ? usable_size_by(debug_mode(), debug_mode_thread, pointer)
                         : usable_size_by(FAST_MODE, fast_mode_thread, pointer);
}

bool core_ignore(const void *pointer) {
    if (items_ignore(pointer)) {
        return true;
    }
    Block block;
    if (!block_containing((uintptr_t)pointer, NULL, &block) ||
        !record_is_live(block_record(block))) {
        return false;
    }
    if (is_checking()) {
        extension_ignore(block);
    }
    return true;
}

void core_note_protection(const void *address) {
    Puddle *puddle = hash_find((uintptr_t)address, NULL);
    if (puddle != NULL && puddle->pool == NULL) {
        puddle->large.is_protected = true;
    }
}
