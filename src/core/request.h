// What the program asks of the allocator, and what each kind of call implies.
#pragma once

#include "core/record.h"
#include "heap/pool.h"
#include "walls/patterns.h"

typedef struct {
    Call call;
    size_t size;
    size_t room;      // if above `size`, how far it should be able to grow in place
    size_t alignment; // a power of two; 0 if the call gives none
    Pool *pool;       // a named pool, or NULL
} Request;

// An alignment that is no power of two is rounded up to one, as far as that is possible.
FAST_PATH size_t whole_alignment(size_t alignment) {
    return alignment > 1 ? (size_t)2 << MIN(floor_log2(alignment - 1), 62) : alignment;
}

#define ANY_SIZE SIZE_MAX

// What a releasing call says about the block.
typedef struct {
    Call call;
    size_t size;      // ANY_SIZE if the call gives none
    size_t alignment; // 0 if the call gives none
} Claim;

typedef struct {
    Chunk new_fill;
    Record family;   // the state of a block that the call makes, or may release
    Record compared; // the bits of a record that must be as usual for a quick release
} CallTraits;

extern INTERNAL CallTraits call_traits[CALL_KINDS];

void call_traits_start(void);
