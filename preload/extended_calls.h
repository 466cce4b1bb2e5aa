// What the stand-ins for jemalloc's, tcmalloc's and mimalloc's own calls share. They are not
// exported, since many programs test for such a name to learn which allocator they run on. They
// replace the functions of an allocator that is really there: process/other_allocators.h.
#pragma once

#include <stddef.h>

#include "core/foreign.h"
#include "process/other_allocators.h"

// A row that gives `function` the meaning of another, and one that keeps the original as well.
#define SAME_AS(name, function) {#name, (void *)(function), NULL}
#define WRAPPED(name) {#name, (void *)our_##name, (void **)&their_##name}

typedef struct {
    size_t size;
    size_t alignment; // 0 for malloc's own
    bool is_zeroed;
} Shape;

// False for NULL, and for a block that the other allocator made.
bool extended_is_ours(const void *block);

void *extended_allocate(Shape shape);

// The rest of an allocator's own `new`, once Puddle has failed it while `failing_is_on`: the new
// handler, and then bad_alloc or NULL. The allocator cannot be left to it, since it has memory.
void *extended_fail_new(Shape shape, bool is_nothrow);

// `block` is NULL or Puddle's. A size of 0 does not free it.
void *extended_resize(void *block, Shape shape);

// Copies as much of `old` as fits into `block`, and frees it. Does nothing if `block` is NULL.
void *extended_move(void *old, void *block, size_t size);

// How many bytes a request for `size` yields. The rear wall begins right after them.
size_t extended_real_size(size_t size);
