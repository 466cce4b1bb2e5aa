// Fast mode's fast paths, inlined into the exported calls. Each does the common case whole, or
// does nothing and says so.
#pragma once

#include "core/block.h"
#include "core/thread.h"

// The bin is not empty.
FAST_PATH void *fast_mode_take(Thread *thread, Bin *bin, size_t size) {
    Slot slot = bin_pop(bin);
    *(FastModeRecord *)slot.record = (FastModeRecord)(bin->capacity - size + 1);
    counts_add_allocation(thread->counts, size);
    return slot.block;
}

// `alignment` is a power of two up to a page, or 0 for malloc's own.
FAST_PATH bool fast_mode_allocate_aligned(size_t size, size_t alignment, void **block) {
    Thread *thread = fast_mode_thread;
    if (thread == NULL || UNLIKELY(size > LARGEST_STRIDE)) {
        return false;
    }
    Bin *bin =
        &thread->cache
             .bins[alignment != 0 ? size_class_aligned(size, alignment) : size_class_for(size)];
    if (UNLIKELY(bin_is_empty(bin))) {
        return false;
    }
    *block = fast_mode_take(thread, bin, size);
    return true;
}

FAST_PATH bool fast_mode_allocate(size_t size, void **block) {
    return fast_mode_allocate_aligned(size, 0, block);
}

// A live block in a slot, not reserved.
typedef struct {
    Puddle *puddle;
    FastModeRecord *record;
    size_t size;
} FastModeBlock;

FAST_PATH bool fast_mode_find(const Thread *thread, const void *pointer, FastModeBlock *found) {
    size_t index;
    Puddle *puddle = hash_first_probe(pointer);
    if (UNLIKELY(puddle == NULL || !puddle_slot_starting_at(puddle, pointer, &index))) {
        return false;
    }
    FastModeRecord *record = (FastModeRecord *)puddle->records + index;
    int64_t slack_plus_one = (int16_t)*record; // negative if the block is reserved
    *found = (FastModeBlock){puddle, record, (size_t)puddle->capacity + 1 - (size_t)slack_plus_one};
    return LIKELY(slack_plus_one > 0) && LIKELY(!counts_are_unsettled(thread->counts));
}

FAST_PATH bool fast_mode_release(void *pointer) {
    Thread *thread = fast_mode_thread;
    FastModeBlock block;
    if (thread == NULL || UNLIKELY(!fast_mode_find(thread, pointer, &block))) {
        return false;
    }
    unsigned bin = block.puddle->bin;
    counts_add_free(thread->counts, block.size);
    *block.record = 0;
    cache_put(&thread->cache, bin, (Slot){pointer, block.record});
    return true;
}
