// realloc's fast paths, between size classes and for appending to a large or reserved block, and
// the policy that they share with core/resize.c.
#pragma once

#include "heap/pool.h"
#include "trace/walk.h"

// A slot this small is not worth leaving for a smaller one.
#define SMALL_CAPACITY 64

// Room in a slot is memory, but in a large block only addresses.
FAST_PATH size_t room_to_grow(size_t old_size, size_t size) {
    size_t room = old_size < LARGEST_STRIDE / 2 ? old_size + old_size / 2 : 2 * old_size;
    return size > old_size && room > size ? room : size;
}

// A named pool holds items of one size only.
FAST_PATH bool slot_suits(const Puddle *puddle, size_t old_size, size_t size) {
    return size <= puddle->capacity && (LIKELY(puddle->pool->label == 0) || size == old_size) &&
           (size >= old_size || size >= puddle->capacity / 2 || puddle->capacity <= SMALL_CAPACITY);
}

// Does the common cases, and hands the rest on to resize_block. `size` is not 0.
void *resize_quickly(void *pointer, size_t size, uintptr_t pc, uintptr_t sp, uintptr_t fp);
