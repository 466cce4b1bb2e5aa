#include "core/debug_mode.h"

#include "core/allocate.h"
#include "core/fast_mode.h"
#include "core/foreign.h"
#include "core/release.h"

static_assert(WALL_CHUNKED_CAPACITY + WALL_GAP <= QUARANTINE_SMALL_STRIDE,
              "the fast path holds blocks in the ring for small ones");

void *debug_mode_allocate_slowly(size_t size, Call call, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    return allocate_block(&(Request){.call = call, .size = size}, (Caller){pc, sp, fp});
}

SLOW_PATH static void release_slowly(void *pointer, Call call, uintptr_t pc, uintptr_t sp,
                                     uintptr_t fp) {
    // On a growing heap many a free comes here only because a new peak is due.
    if (fast_mode_thread != NULL) {
        counts_settle_if_due(fast_mode_thread->counts);
    }
    if (is_foreign(pointer)) {
        foreign_heap.release(pointer);
    } else if (!fast_mode_release(pointer)) {
        release_block(pointer, call, (Caller){pc, sp, fp});
    }
}

void debug_mode_release_slowly(void *pointer, Call call, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    WITHOUT_RESIDUE((release_slowly(pointer, call, pc, sp, fp), NULL));
}

// Another thread's block, and a free that must first note a new peak, are common too.
SLOW_PATH static void release_at_site(void *pointer, Call call, uint32_t site) {
    Thread *thread = debug_mode_thread;
    SoundBlock block;
    counts_settle_if_due(thread->counts);
    if (debug_mode_find(thread, pointer, call, FROM_ANY_THREAD, &block) &&
        block.capacity <= WALL_CHUNKED_CAPACITY && !record_is_inherited(block.record)) {
        debug_mode_count_free(thread, &block, release_own_tally(thread, block.record));
        debug_mode_dispose(thread, &block, site);
    } else if (is_foreign(pointer)) {
        foreign_heap.release(pointer);
    } else {
        release_block_at(pointer, call, site);
    }
}

void debug_mode_release_at_site(void *pointer, Call call, uint32_t site) {
    WITHOUT_RESIDUE((release_at_site(pointer, call, site), NULL));
}

void debug_mode_put_in_full_bin(Cache *cache, unsigned bin, Slot slot) {
    WITHOUT_RESIDUE((cache_put_in_full_bin(cache, bin, slot), NULL));
}
