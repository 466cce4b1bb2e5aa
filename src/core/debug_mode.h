// Debug mode's fast paths, inlined into the exported calls: a small block, a stack that has been
// seen, nothing wrong. Anything else they hand on untouched to core/allocate.h and core/release.h,
// in either mode.
#pragma once

#include "core/painting.h"
#include "core/stacks.h"
#include "heap/hash.h"

// The caller comes as three words so that it stays in registers, and the call can be a jump.
void *debug_mode_allocate_slowly(size_t size, Call call, uintptr_t pc, uintptr_t sp, uintptr_t fp);
void debug_mode_release_slowly(void *pointer, Call call, uintptr_t pc, uintptr_t sp, uintptr_t fp);

// For a release whose stack is known.
void debug_mode_release_at_site(void *pointer, Call call, uint32_t site);

void debug_mode_put_in_full_bin(Cache *cache, unsigned bin, Slot slot);

// The trail of an allocation that is not due to be sampled, or NULL.
FAST_PATH const Trail *debug_mode_allocation_trail(const Thread *thread, Call call, uint32_t pool,
                                                   Caller caller) {
    return LIKELY(thread->until_sample > 0)
               ? trail_find(&thread->allocation_trails, caller, allocation_tag(thread, call, pool))
               : NULL;
}

FAST_PATH bool debug_mode_bin_is_ready(const Bin *bin) {
    return LIKELY(!bin_is_empty(bin)) &&
           (*(Record *)bin->top[-1].record == 0 ||
            LIKELY(wall_fill_is_intact(bin->top[-1].block, bin->capacity)));
}

// The slot is painted, and not yet live.
FAST_PATH Slot debug_mode_take(Bin *bin, size_t size, Pattern fill) {
    Slot slot = bin_pop(bin);
    size_t capacity = bin->capacity;
    bin_fetch_ahead(bin);
    record_store(slot.record, record_of_state(SLOT_BUSY));
    wall_paint_slot(slot.block, capacity, size, CHUNK_OF(fill));
    return slot;
}

// `slack` may have RECORD_RESERVED set.
FAST_PATH void debug_mode_make_live(Thread *thread, Slot slot, size_t slack, uint32_t tally,
                                    Call call) {
    record_store(slot.record, thread->stamp | record_of_state(family_of(call)) |
                                  (Record)tally << RECORD_TALLY_SHIFT | slack);
    thread->until_sample--;
    thread->last_block = slot.block;
}

// `pool` is a named pool, or NULL. False if nothing was done.
FAST_PATH bool debug_mode_try_allocate(size_t size, Call call, const Pool *pool, Caller caller,
                                       void **block) {
    Thread *thread = debug_mode_thread;
    const Trail *trail =
        LIKELY(thread != NULL)
            ? debug_mode_allocation_trail(thread, call, pool != NULL ? pool->label : 0, caller)
            : NULL;
    if (UNLIKELY(trail == NULL)) {
        return false;
    }
    uint32_t index = trail->result;
    Tally *tally = tally_at(index);
    if (UNLIKELY(size - tally->least_usual >= tally->usual_count)) {
        return false;
    }
    Bin *bin = &thread->cache.bins[pool != NULL ? pool->bin : size_class_for(size + WALL_GAP)];
    size_t slack = bin->capacity - size;
    if (!debug_mode_bin_is_ready(bin)) {
        return false;
    }
    Slot slot = debug_mode_take(bin, size, call == CALL_CALLOC ? 0 : PATTERN_NEW);
    debug_mode_make_live(thread, slot, slack, index, call);
    tally_add_usual_allocation(tally, thread->counts, size);
    *block = slot.block;
    return true;
}

FAST_PATH void *debug_mode_allocate(size_t size, Call call, Caller caller) {
    void *block;
    return LIKELY(debug_mode_try_allocate(size, call, NULL, caller, &block))
               ? residue_wipe_own_frame(block)
               : debug_mode_allocate_slowly(size, call, caller.pc, caller.sp, caller.fp);
}

// A live block of the right family, with its walls intact.
typedef struct {
    Puddle *puddle;
    Slot slot;
    Record record;
    size_t capacity;
    size_t size;
} SoundBlock;

typedef enum { FROM_THIS_THREAD, FROM_ANY_THREAD } Provenance;

FAST_PATH bool debug_mode_find(const Thread *thread, void *pointer, Call call,
                               Provenance provenance, SoundBlock *found) {
    size_t index;
    Puddle *puddle = hash_first_probe(pointer);
    if (UNLIKELY(puddle == NULL || !puddle_slot_starting_at(puddle, pointer, &index))) {
        return false;
    }
    Record *place = (Record *)puddle->records + index;
    size_t slack = *place & RECORD_SLACK;
    *found =
        (SoundBlock){puddle, {pointer, place}, *place, puddle->capacity, puddle->capacity - slack};
    Record expected =
        record_of_state(family_of(call)) |
        (provenance == FROM_THIS_THREAD ? thread->stamp : record_of_extra(record_extra(*place)));
    return LIKELY((*place & ~(RECORD_TALLY | RECORD_SLACK)) == expected) &&
           LIKELY(walls_are_intact(pointer, found->capacity, slack)) &&
           LIKELY(!counts_are_unsettled(thread->counts));
}

FAST_PATH void debug_mode_count_free(Thread *thread, const SoundBlock *block, Tally *tally) {
    tally_add_free(tally, thread->counts, block->size);
    tally->temporary += thread->last_block == block->slot.block;
}

FAST_PATH void debug_mode_dispose(Thread *thread, const SoundBlock *block, uint32_t site) {
    Quarantined held = {block->slot.block, block->slot.record, block->puddle->bin,
                        block->puddle->stride};
    record_store(held.record, record_of_state(SLOT_BUSY));
    wall_paint_chunks(held.block, block->capacity, CHUNK_OF(PATTERN_FREED));
    record_store(held.record, record_once_freed(block->record, site));
    Quarantined oldest = quarantine_swap_small(&thread->quarantine, held);
    if (LIKELY(oldest.block != NULL)) {
        Slot slot = {oldest.block, oldest.record};
        slot_fetch(slot); // it is the next to be used
        Bin *bin = &thread->cache.bins[oldest.bin];
        if (LIKELY(bin->top != bin->limit)) {
            *bin->top++ = slot;
        } else {
            debug_mode_put_in_full_bin(&thread->cache, oldest.bin, slot);
        }
    }
}

FAST_PATH void debug_mode_release(void *pointer, Call call, Caller caller) {
    Thread *thread = debug_mode_thread;
    if (pointer == NULL) {
        return;
    }
    const Trail *trail = LIKELY(thread != NULL)
                             ? trail_find(&thread->release_trails, caller, release_tag(call))
                             : NULL;
    SoundBlock block;
    if (LIKELY(trail != NULL) && debug_mode_find(thread, pointer, call, FROM_THIS_THREAD, &block) &&
        LIKELY(block.capacity <= WALL_CHUNKED_CAPACITY)) {
        debug_mode_count_free(thread, &block, tally_at(record_tally(block.record)));
        debug_mode_dispose(thread, &block, trail->result);
        residue_wipe_own_frame(NULL);
    } else if (trail != NULL) {
        debug_mode_release_at_site(pointer, call, trail->result);
    } else {
        debug_mode_release_slowly(pointer, call, caller.pc, caller.sp, caller.fp);
    }
}
