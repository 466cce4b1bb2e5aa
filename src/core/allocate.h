// Allocation in full: any size, mode and option. core/fast_mode.h and core/debug_mode.h take the
// common cases first. Each step is also one of realloc's.
#pragma once

#include "core/block.h"
#include "core/thread.h"

typedef struct {
    Call call;
    size_t size;
    size_t room;      // if above `size`, how far it should be able to grow in place
    size_t alignment; // a power of two; 0 for malloc's own
    Pool *pool;       // a named pool, or NULL
} Request;

// NULL, with errno set, if memory ran out.
void *allocate_block(const Request *request, Caller caller);

// Where a block comes from, as far as this mode keeps track.
typedef struct {
    Tally *tally;
    uint32_t sample_weight; // 0 unless its lifetime is to be measured
} Origin;

Origin allocate_origin(Thread *thread, const Request *request, Caller caller);

// Finds the place. It is zeroed for calloc, and otherwise yet to be painted.
bool allocate_place(Thread *thread, const Request *request, Origin origin, Block *block);

// Counts the block and makes it live.
void allocate_commit(Thread *thread, const Request *request, Origin origin, Block block);
