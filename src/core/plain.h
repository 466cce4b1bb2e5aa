// Fast mode's fast paths, inlined into the exported calls. Each does the common case whole, or
// does nothing and says so.
#pragma once

#include "core/block.h"
#include "core/thread.h"

// The bin is not empty.
FAST_PATH void *plain_take(Thread *thread, Bin *bin, size_t size) {
    Slot slot = bin_pop(bin);
    *(PlainRecord *)slot.record = (PlainRecord)(bin->capacity - size + 1);
    counts_add_allocation(thread->counts, size);
    return slot.block;
}

FAST_PATH bool plain_allocate(size_t size, void **block) {
    Thread *thread = plain_thread;
    if (thread == NULL || UNLIKELY(size > LARGEST_STRIDE)) {
        return false;
    }
    Bin *bin = &thread->cache.bins[size_class_for(size)];
    if (UNLIKELY(bin_is_empty(bin))) {
        return false;
    }
    *block = plain_take(thread, bin, size);
    return true;
}

FAST_PATH bool plain_release(void *pointer) {
    Thread *thread = plain_thread;
    if (thread == NULL) {
        return false;
    }
    size_t index;
    Puddle *puddle = hash_first_probe(pointer);
    if (UNLIKELY(puddle == NULL || !puddle_slot_starting_at(puddle, pointer, &index))) {
        return false;
    }
    PlainRecord *record = (PlainRecord *)puddle->records + index;
    int16_t slack_plus_one = (int16_t)*record; // negative if the block is reserved
    Bin *bin = &thread->cache.bins[puddle->bin];
    if (UNLIKELY(slack_plus_one <= 0 || bin->top == bin->limit ||
                 counts_are_unsettled(thread->counts))) {
        return false;
    }
    *record = 0;
    *bin->top++ = (Slot){pointer, record};
    counts_add_free(thread->counts, (size_t)puddle->capacity + 1 - (size_t)slack_plus_one);
    return true;
}
