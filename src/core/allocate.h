// The one allocate: find a place, paint it, count it, and make it live. Each step is also one of
// resize's.
#pragma once

#include "core/accounting.h"
#include "core/painting.h"

// The largest slot that is given for room to grow. Its block may shrink to nothing, and the slack
// must still fit its record.
#define LARGEST_ROOMY_SLOT (16 * KIB)

// Any request, in any mode. NULL, with errno set, if memory ran out.
void *allocate_block(const Request *request, Caller caller);

// The same for a thread that has a Thread of its own, and whose origin_find_quickly has succeeded.
void *allocate_block_from(const Request *request, Tally *tally);

// Sets errno for a request that could not be met, and lists it if it was absurd.
void allocate_fail(Origin origin, size_t size);

// Any place, which is zeroed for calloc unless it is a small slot that paint_new will fill.
bool allocate_place_anywhere(Thread *thread, const Request *request, bool is_guarded, Block *block);

FAST_PATH size_t gap_of(Policy policy) {
    return policy.has_walls ? WALL_GAP : 0;
}

// The size class for `room` bytes, which with the gap are at most LARGEST_STRIDE.
FAST_PATH unsigned size_class_of(Policy policy, const Request *request, size_t room) {
    return request->alignment <= BLOCK_ALIGNMENT
               ? size_class_for(room + gap_of(policy))
               : size_class_aligned(room + gap_of(policy), request->alignment);
}

// Takes a slot that the thread has at hand, if that needs no call.
FAST_PATH bool allocate_place_at_hand(Policy policy, Thread *thread, const Request *request,
                                      SizedBlock *block) {
    size_t room = MAX(request->size, request->room);
    size_t largest = policy.has_sites     ? WALL_CHUNKED_CAPACITY - gap_of(policy)
                     : request->room == 0 ? LARGEST_STRIDE
                                          : LARGEST_ROOMY_SLOT;
    if (UNLIKELY(room > largest) || request->alignment > MIN(largest, SMALLEST_PAGE_SIZE)) {
        return false;
    }
    Bin *bin = &thread->cache.bins[request->pool != NULL ? request->pool->bin
                                                         : size_class_of(policy, request, room)];
    if (UNLIKELY(bin_is_empty(bin))) {
        return false;
    }
    Slot slot = bin->top[-1];
    size_t capacity = bin->capacity;
    // The record is read only if need be, since it is seldom in the processor's nearest cache.
    if (policy.has_freed_fill && UNLIKELY(!wall_fill_is_intact(slot.block, capacity)) &&
        *(Record *)slot.record != record_of_state(SLOT_FRESH)) {
        return false;
    }
    bin_pop(bin);
    if (policy.has_sites) {
        bin_fetch_ahead(bin);
        record_store(slot.record, record_of_state(SLOT_BUSY));
    }
    *block = (SizedBlock){
        .at = {NULL, slot.block, slot.record}, .size = request->size, .capacity = capacity};
    return true;
}

FAST_PATH bool allocate_place(Policy policy, Thread *thread, const Request *request, Origin origin,
                              SizedBlock *block) {
    if (policy.is_quick) {
        return allocate_place_at_hand(policy, thread, request, block);
    }
    Block place;
    if (!allocate_place_anywhere(thread, request, origin.is_guarded, &place)) {
        return false;
    }
    *block = block_sized(place, 0, request->size);
    return true;
}

// Counts the block and makes it live. `record` has its flags.
FAST_PATH void allocate_commit(Policy policy, Thread *thread, Origin origin, SizedBlock block,
                               Record record) {
    if (block.is_large) {
        block.at.puddle->large.size = block.size;
    } else {
        record |= block.capacity - block.size;
    }
    record = account_allocation(policy, thread, origin, block, record);
    record_write(policy, block.at.record, record, true);
}

// False if memory ran out, or if the policy is quick and the case is not the common one.
FAST_PATH bool allocate(Policy policy, Thread *thread, const Request *request, Origin origin,
                        void **start) {
    SizedBlock block;
    if (!allocate_place(policy, thread, request, origin, &block)) {
        return false;
    }
    paint_new(policy, block, request->call, 0);
    bool is_reserved = request->room != 0 && request->call == CALL_RESERVE;
    allocate_commit(policy, thread, origin, block,
                    record_of_alignment(request->alignment) | (is_reserved ? RECORD_RESERVED : 0));
    bool needs_zeros = policy.is_quick && !policy.has_sites && request->call == CALL_CALLOC;
    *start = needs_zeros ? paint_zeros(block.at.start, block.size) : block.at.start;
    return true;
}
