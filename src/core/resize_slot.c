#include "core/resize_slot.h"

#include <string.h>

#include "core/checked.h"
#include "core/plain.h"
#include "core/resize.h"
#include "os/arch.h"

// Appending to a large block, within its room.
FAST_PATH void *grow_large_plain(Thread *thread, void *pointer, size_t size) {
    Puddle *puddle = hash_first_probe(pointer);
    if (puddle == NULL || puddle->pool != NULL || puddle->slots != pointer ||
        *(PlainRecord *)puddle->records != 1 || size <= puddle->large.size ||
        size > puddle->large.room) {
        return NULL;
    }
    counts_add_free(thread->counts, puddle->large.size);
    counts_add_allocation(thread->counts, size);
    counts_add_resize(thread->counts, NULL, (Resizing){.has_grown = true});
    puddle->large.size = size;
    counts_settle_if_far(thread->counts);
    return pointer;
}

FAST_PATH void *resize_plain(Thread *thread, void *pointer, size_t size) {
    PlainBlock old;
    if (!plain_find(thread, pointer, &old)) {
        return grow_large_plain(thread, pointer, size);
    }
    if (slot_suits(old.puddle, old.size, size)) {
        *old.record = (PlainRecord)(old.puddle->capacity - size + 1);
        counts_add_free(thread->counts, old.size);
        counts_add_allocation(thread->counts, size);
        counts_add_resize(thread->counts, NULL, (Resizing){.has_grown = size > old.size});
        return pointer;
    }
    size_t room = room_to_grow(old.size, size);
    Bin *bin = &thread->cache.bins[room <= LARGEST_STRIDE ? size_class_for(room) : BIN_NONE];
    if (UNLIKELY(bin_is_empty(bin))) {
        return NULL;
    }
    size_t kept = MIN(old.size, size);
    void *block = memcpy(plain_take(thread, bin, size), pointer, kept);
    counts_add_resize(thread->counts, NULL, (Resizing){size > old.size, true, false, kept});
    *old.record = 0;
    counts_add_free(thread->counts, old.size);
    cache_put(&thread->cache, old.puddle->bin, (Slot){pointer, old.record});
    return block;
}

FAST_PATH void count_checked(Thread *thread, const SoundBlock *old, Tally *tally, size_t size,
                             size_t copied, bool has_moved) {
    checked_count_free(thread, old);
    tally_add_allocation(tally, thread->counts, size, WALL_CHUNKED_CAPACITY);
    counts_add_resize(
        thread->counts, tally,
        (Resizing){size > old->size, has_moved, record_site(old->record) == tally->site, copied});
}

FAST_PATH void *resize_checked(Thread *thread, void *pointer, size_t size, Caller caller) {
    SoundBlock old;
    const Trail *trail = checked_find(thread, pointer, CALL_REALLOC, FROM_THIS_THREAD, &old)
                             ? checked_allocation_trail(thread, CALL_REALLOC, caller)
                             : NULL;
    Tally *tally = trail != NULL ? tally_at(trail->result) : NULL;
    if (UNLIKELY(tally == NULL || tally->needs_care)) {
        return NULL;
    }
    if (slot_suits(old.puddle, old.size, size)) {
        record_store(old.slot.record,
                     (old.record & ~RECORD_STATE) | record_of_state(SLOT_RESIZING));
        wall_move(pointer, old.capacity, old.size, size, CHUNK_OF(PATTERN_NEW));
        count_checked(thread, &old, tally, size, 0, false);
        checked_make_live(thread, old.slot, old.capacity - size, tally->index, CALL_REALLOC);
        return pointer;
    }
    size_t room = room_to_grow(old.size, size);
    if (MAX(room, old.capacity) > WALL_CHUNKED_CAPACITY) {
        return NULL;
    }
    Bin *bin = &thread->cache.bins[size_class_for(room + WALL_GAP)];
    trail = trail_find(&thread->release_trails, caller, release_tag(CALL_REALLOC));
    if (UNLIKELY(trail == NULL) || !checked_bin_is_ready(bin)) {
        return NULL;
    }
    size_t kept = MIN(old.size, size);
    Slot slot = checked_take(bin, size, PATTERN_NEW);
    memcpy(slot.block, pointer, kept);
    count_checked(thread, &old, tally, size, kept, true);
    checked_make_live(thread, slot, bin->capacity - size, tally->index, CALL_REALLOC);
    checked_dispose(thread, &old, trail->result);
    return arch_wipe_vector_registers(slot.block);
}

SLOW_PATH static void *resize_slowly(void *pointer, size_t size, uintptr_t pc, uintptr_t sp,
                                     uintptr_t fp) {
    return resize_block(pointer, size, (Caller){pc, sp, fp});
}

void *resize_quickly(void *pointer, size_t size, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    void *block = plain_thread != NULL ? resize_plain(plain_thread, pointer, size)
                  : checked_thread != NULL
                      ? resize_checked(checked_thread, pointer, size, (Caller){pc, sp, fp})
                      : NULL;
    return LIKELY(block != NULL) ? block : resize_slowly(pointer, size, pc, sp, fp);
}
