#include "core/checked.h"

#include "core/allocate.h"
#include "core/release.h"
#include "core/stacks.h"
#include "walls/walls.h"

// All of a record that must be as expected: only the tally and a slack below one chunk may vary.
#define RECORD_SHAPE (~(RECORD_TALLY | (sizeof(Chunk) - 1)))

SLOW_PATH static void *allocate_slowly(size_t size, Call call, uintptr_t pc, uintptr_t sp,
                                       uintptr_t fp) {
    return allocate_block(&(Request){.call = call, .size = size}, (Caller){pc, sp, fp});
}

void *checked_allocate(size_t size, Call call, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    Thread *thread = checked_thread;
    if (UNLIKELY(thread == NULL || size > WALL_CHUNKED_CAPACITY || thread->until_sample <= 0)) {
        return allocate_slowly(size, call, pc, sp, fp);
    }
    Bin *bin = &thread->cache.bins[size_class_for(size + WALL_GAP)];
    const Trail *trail = trail_find(&thread->allocation_trails, (Caller){pc, sp, fp},
                                    allocation_tag(thread, call, 0));
    if (UNLIKELY(trail == NULL || bin_is_empty(bin))) {
        return allocate_slowly(size, call, pc, sp, fp);
    }
    Tally *tally = (Tally *)trail->result;
    Slot slot = bin->top[-1];
    size_t capacity = bin->capacity;
    if (UNLIKELY(tally->needs_care ||
                 (*(Record *)slot.record != 0 && !wall_fill_is_intact(slot.block, capacity)))) {
        return allocate_slowly(size, call, pc, sp, fp);
    }
    bin->top--;
    record_store(slot.record, record_of_state(SLOT_BUSY));
    Chunk fill = call == CALL_CALLOC ? CHUNK_OF(0) : CHUNK_OF(PATTERN_NEW);
    wall_paint_chunks(slot.block, capacity - sizeof(Chunk), fill);
    wall_paint_slack(slot.block, capacity, capacity - size, fill);
    record_store(slot.record, thread->stamp | record_of_state(family_of(call)) |
                                  (Record)tally->index << RECORD_TALLY_SHIFT | (capacity - size));
    tally_add_allocation(tally, thread->counts, size);
    thread->until_sample--;
    thread->last_block = slot.block;
    return slot.block;
}

SLOW_PATH static void release_slowly(void *pointer, Call call, uintptr_t pc, uintptr_t sp,
                                     uintptr_t fp) {
    if (pointer != NULL) {
        release_block(pointer, call, (Caller){pc, sp, fp});
    }
}

void checked_release(void *pointer, Call call, uintptr_t pc, uintptr_t sp, uintptr_t fp) {
    Thread *thread = checked_thread;
    size_t index;
    Puddle *puddle = hash_first_probe(pointer);
    if (UNLIKELY(thread == NULL || puddle == NULL ||
                 !puddle_slot_starting_at(puddle, pointer, &index) ||
                 puddle->capacity > WALL_CHUNKED_CAPACITY)) {
        release_slowly(pointer, call, pc, sp, fp);
        return;
    }
    Record *place = (Record *)puddle->records + index;
    Record record = *place;
    size_t capacity = puddle->capacity;
    size_t slack = record % sizeof(Chunk);
    const Trail *trail =
        trail_find(&thread->release_trails, (Caller){pc, sp, fp}, release_tag(call));
    if (UNLIKELY((record & RECORD_SHAPE) != (thread->stamp | record_of_state(family_of(call))) ||
                 trail == NULL || !walls_are_intact(pointer, capacity, slack))) {
        release_slowly(pointer, call, pc, sp, fp);
        return;
    }
    record_store(place, record_of_state(SLOT_BUSY));
    wall_paint_chunks(pointer, capacity, CHUNK_OF(PATTERN_FREED));
    record_store(place, record_once_freed(record, (uint32_t)trail->result));

    counts_settle_if_due(thread->counts);
    Tally *tally = tally_at(record_tally(record));
    tally_add_free(tally, thread->counts, capacity - slack);
    tally->temporary += thread->last_block == pointer;

    Held oldest = quarantine_swap_small(&thread->quarantine,
                                        (Held){pointer, place, puddle->bin, puddle->stride});
    if (LIKELY(oldest.block != NULL)) {
        cache_put(&thread->cache, oldest.bin, (Slot){oldest.block, oldest.record});
    }
}
