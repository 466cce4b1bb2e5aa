// The slot sizes of the built-in pools: steps of 16 bytes up to 512, then eight to each doubling.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"
#include "base/numbers.h"

#define BLOCK_ALIGNMENT ((size_t)16)
#define LARGEST_STRIDE ((size_t)32768) // of the classes that threads cache

// Up to here, whole granules would take up to twice a block's size in addresses.
#define LARGEST_MEDIUM_STRIDE (120 * KIB)
#define CLASS_COUNT 95

extern INTERNAL uint8_t size_class_table[LARGEST_STRIDE / BLOCK_ALIGNMENT + 1];

// Classes with slots below `smallest_stride` go unused.
void size_classes_start(size_t smallest_stride);
size_t size_class_stride(unsigned size_class);

// The smallest class whose slots have `bytes`, which is at most LARGEST_STRIDE.
FAST_PATH unsigned size_class_for(size_t bytes) {
    return size_class_table[(bytes + BLOCK_ALIGNMENT - 1) / BLOCK_ALIGNMENT];
}

// The same above LARGEST_STRIDE, up to LARGEST_MEDIUM_STRIDE.
unsigned size_class_medium(size_t bytes);

// The same for slots at multiples of `alignment`, a power of two up to 4096.
// A multiple of the alignment is itself a class, unless every class near it is aligned anyway.
FAST_PATH unsigned size_class_aligned(size_t bytes, size_t alignment) {
    return size_class_for(round_up(bytes != 0 ? bytes : 1, alignment));
}
