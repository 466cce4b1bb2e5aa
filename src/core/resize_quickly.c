#include "core/resize_quickly.h"

#include <string.h>

#include "core/damage.h"
#include "core/debug_mode.h"
#include "core/fast_mode.h"
#include "core/resize.h"

FAST_PATH void count_fast_mode_in_place(const Thread *thread, size_t old_size, size_t size) {
    counts_add_free(thread->counts, old_size);
    counts_add_allocation(thread->counts, size);
    counts_add_resize(thread->counts, NULL, (Resizing){.has_grown = size > old_size});
}

FAST_PATH void *resize_in_fast_mode(Thread *thread, void *pointer, size_t size) {
    FastModeBlock old;
    if (!fast_mode_find(thread, pointer, &old)) {
        return NULL;
    }
    if (slot_suits(old.puddle, old.size, size)) {
        *old.record = (FastModeRecord)(old.puddle->capacity - size + 1);
        count_fast_mode_in_place(thread, old.size, size);
        return pointer;
    }
    size_t room = room_to_grow(old.size, size);
    Bin *bin = &thread->cache.bins[room <= LARGEST_STRIDE ? size_class_for(room) : BIN_NONE];
    if (UNLIKELY(bin_is_empty(bin))) {
        return NULL;
    }
    size_t kept = MIN(old.size, size);
    void *block = memcpy(fast_mode_take(thread, bin, size), pointer, kept);
    counts_add_resize(thread->counts, NULL, (Resizing){size > old.size, true, false, kept});
    *old.record = 0;
    counts_add_free(thread->counts, old.size);
    cache_put(&thread->cache, old.puddle->bin, (Slot){pointer, old.record});
    return block;
}

FAST_PATH void count_in_debug_mode(Thread *thread, const SoundBlock *old, Tally *tally, size_t size,
                                   size_t copied, bool has_moved) {
    debug_mode_count_free(thread, old, tally_at(record_tally(old->record)));
    tally_add_allocation(tally, thread->counts, size, WALL_CHUNKED_CAPACITY);
    counts_add_resize(
        thread->counts, tally,
        (Resizing){size > old->size, has_moved, record_site(old->record) == tally->site, copied});
}

FAST_PATH Tally *usual_tally(const Thread *thread, Caller caller) {
    const Trail *trail = debug_mode_allocation_trail(thread, CALL_REALLOC, 0, caller);
    return trail != NULL && !tally_at(trail->result)->needs_care ? tally_at(trail->result) : NULL;
}

FAST_PATH void *resize_in_debug_mode(Thread *thread, void *pointer, size_t size, Caller caller) {
    SoundBlock old;
    Tally *tally = debug_mode_find(thread, pointer, CALL_REALLOC, FROM_THIS_THREAD, &old)
                       ? usual_tally(thread, caller)
                       : NULL;
    if (UNLIKELY(tally == NULL)) {
        return NULL;
    }
    if (slot_suits(old.puddle, old.size, size)) {
        record_store(old.slot.record,
                     (old.record & ~RECORD_STATE) | record_of_state(SLOT_RESIZING));
        wall_move(pointer, old.capacity, old.size, size, CHUNK_OF(PATTERN_NEW));
        count_in_debug_mode(thread, &old, tally, size, 0, false);
        debug_mode_make_live(thread, old.slot, old.capacity - size, tally->index, CALL_REALLOC);
        return pointer;
    }
    size_t room = room_to_grow(old.size, size);
    if (MAX(room, old.capacity) > WALL_CHUNKED_CAPACITY) {
        return NULL;
    }
    Bin *bin = &thread->cache.bins[size_class_for(room + WALL_GAP)];
    const Trail *trail = trail_find(&thread->release_trails, caller, release_tag(CALL_REALLOC));
    if (UNLIKELY(trail == NULL) || !debug_mode_bin_is_ready(bin)) {
        return NULL;
    }
    size_t kept = MIN(old.size, size);
    Slot slot = debug_mode_take(bin, size, PATTERN_NEW);
    memcpy(slot.block, pointer, kept);
    count_in_debug_mode(thread, &old, tally, size, kept, true);
    debug_mode_make_live(thread, slot, bin->capacity - size, tally->index, CALL_REALLOC);
    debug_mode_dispose(thread, &old, trail->result);
    return slot.block;
}

// How far a large or reserved block may grow where it lies; 0 for any other.
FAST_PATH size_t growth_limit(Block block, Record record) {
    const Puddle *puddle = block.puddle;
    bool is_reserved = (record & RECORD_RESERVED) != 0;
    if (!block_is_large(block)) {
        return is_reserved ? puddle->capacity : 0;
    }
    return puddle->large.is_guarded || puddle->large.is_protected ? 0
           : is_reserved
               ? puddle->large.reserved
               : puddle->large.room - (has_walls() ? MIN(REAR_WALL, puddle->large.room) : 0);
}

// Appending to such a block, in either mode.
FAST_PATH bool append(Thread *thread, void *pointer, size_t size, Caller caller) {
    Block block;
    if (!block_containing((uintptr_t)pointer, NULL, &block) || block.start != pointer) {
        return false;
    }
    Record record = block_record(block);
    SoundBlock old = {block.puddle, {pointer, block.record}, record, 0, block_size(block, record)};
    if (record_state(record) != SLOT_FROM_MALLOC || size <= old.size ||
        size > growth_limit(block, record)) {
        return false;
    }
    if (is_checking()) {
        bool is_own = (record & ~(RECORD_EXTENDED - 1)) == thread->stamp;
        Tally *tally = is_own ? usual_tally(thread, caller) : NULL;
        if (tally == NULL || !damage_walls_are_intact(block, old.size)) {
            return false;
        }
        record_store(block.record, (record & ~RECORD_STATE) | record_of_state(SLOT_RESIZING));
        paint_new(block, old.size, size);
        count_in_debug_mode(thread, &old, tally, size, 0, false);
        debug_mode_make_live(thread, old.slot,
                             block_note_size(block, size) | (record & RECORD_RESERVED),
                             tally->index, CALL_REALLOC);
    } else {
        count_fast_mode_in_place(thread, old.size, size);
        block_set_record(block, (record & ~RECORD_SLACK) | block_note_size(block, size));
    }
    counts_settle_if_far(thread->counts);
    return true;
}

SLOW_PATH static void *resize_slowly(void *pointer, size_t size, uintptr_t pc, uintptr_t sp,
                                     uintptr_t fp) {
    Thread *thread = fast_mode_thread != NULL ? fast_mode_thread : debug_mode_thread;
    Caller caller = {pc, sp, fp};
    return thread != NULL && append(thread, pointer, size, caller)
               ? pointer
               : resize_block(pointer, size, caller);
}

SLOW_PATH static void *resize(void *pointer, size_t size, uintptr_t pc, uintptr_t sp,
                              uintptr_t fp) {
    void *block = debug_mode_thread != NULL
                      ? resize_in_debug_mode(debug_mode_thread, pointer, size, (Caller){pc, sp, fp})
                      : NULL;
    return LIKELY(block != NULL) ? block : resize_slowly(pointer, size, pc, sp, fp);
}

void *resize_quickly(void *pointer, size_t size, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    if (fast_mode_thread == NULL) {
        return WITHOUT_RESIDUE(resize(pointer, size, pc, sp, fp));
    }
    void *block = resize_in_fast_mode(fast_mode_thread, pointer, size);
    return LIKELY(block != NULL) ? block : resize_slowly(pointer, size, pc, sp, fp);
}
