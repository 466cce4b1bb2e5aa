// A puddle is a run of equal slots in one extent, or a single large block. Everything that is known
// about its slots lies elsewhere, out of an overrun's reach. Descriptors are never unmapped, so a
// stale pointer to one is safe to read.
#pragma once

#include <stdint.h>

#include "base/compiler.h"
#include "heap/extent.h"

typedef struct Pool Pool;
typedef struct Puddle Puddle;

#define LONGEST_PUDDLE (8 * GRANULE) // of a size class

// How far a puddle has got towards being purged, since a slot last entered or left it.
typedef enum : uint8_t { DISUSE_NONE, DISUSE_NOTICED, DISUSE_PURGED } Disuse;

// A slot, and the record that `core` keeps for it. The heap only stores records, zeroed at first.
typedef struct {
    char *block;
    void *record;
} Slot;

struct Puddle {
    // What free needs, in one cache line.
    char *slots;
    size_t span;         // bytes of slots; 0 for a large block, which keeps it off the fast path
    uint64_t reciprocal; // 2^64 / stride, rounded up
    void *records;
    uint32_t stride;
    uint32_t capacity; // the largest request that a slot takes
    uint32_t bin;      // where freed slots go in a thread's cache
    uint32_t slot_count;
    uint8_t *reach; // a byte per slot, set aside for the leak scan
    Pool *pool;     // NULL for a large block

    Extent extent;
    bool is_published; // in the hash, with every field set
    bool is_scanned;   // until a leak scan sets this, every reach byte is zero
    size_t locked;     // bytes from the extent's start: see locking.h

    union {
        // Guarded by the shard's lock.
        struct {
            uint64_t *free_map;
            Puddle *next;
            Puddle *previous;
            uint8_t shard;
            Disuse disuse;
            uint32_t free_count;
            uint32_t first_free_word; // no earlier word of the map has a bit set
            uint32_t carved;          // slots from here on were never handed out
            uint64_t purged[LONGEST_PUDDLE / SMALLEST_PAGE_SIZE / 64]; // a bit for each page
        };
        struct {
            uint64_t record;
            size_t size;  // as requested
            size_t room;  // bytes from the block's start that it and its rear wall may use
            size_t front; // usable bytes before the block
            union {
                size_t reserved; // the block stays where it is up to this size
                size_t resident; // once it is freed
            };
            Pool *owner; // the named pool that a guarded item belongs to
            uint8_t reach;
            bool is_guarded;
            bool is_protected; // the program has changed the protection of some of its pages
            bool is_hollow;
        } large;
    };
};

// The pool that its blocks belong to, or NULL.
static inline Pool *puddle_owner(const Puddle *puddle) {
    return puddle->pool != NULL ? puddle->pool : puddle->large.owner;
}

// Finds the slot that starts exactly at `pointer`. One multiplication gives the index and tells
// whether the division was exact. Never true of a large block.
FAST_PATH bool puddle_slot_starting_at(const Puddle *puddle, const void *pointer, size_t *index) {
    size_t offset = (uintptr_t)pointer - (uintptr_t)puddle->slots;
    __uint128_t product = (__uint128_t)offset * puddle->reciprocal;
    *index = (size_t)(product >> 64);
    return offset < puddle->span && (uint64_t)product < puddle->reciprocal;
}

// Finds the slot that `address` lies in. A large block's slot is all of its room.
FAST_PATH bool puddle_slot_containing(const Puddle *puddle, uintptr_t address, size_t *index) {
    size_t offset = address - (uintptr_t)puddle->slots;
    *index = (size_t)(((__uint128_t)offset * puddle->reciprocal) >> 64);
    return offset < puddle->span || (puddle->pool == NULL && offset <= puddle->large.room);
}

FAST_PATH char *puddle_block(const Puddle *puddle, size_t index) {
    return puddle->slots + index * puddle->stride;
}

// A slot's bytes, with the gap on either side.
static inline Range puddle_slot_and_gaps(const Puddle *puddle, size_t index) {
    uintptr_t block = (uintptr_t)puddle_block(puddle, index);
    return (Range){block - (puddle->stride - puddle->capacity), block + puddle->stride};
}

static inline bool puddle_has_purged_pages(const Puddle *puddle) {
    static_assert(sizeof puddle->purged == 2 * sizeof(uint64_t));
    return (LOAD_RELAXED(puddle->purged[0]) | LOAD_RELAXED(puddle->purged[1])) != 0;
}

// A zeroed descriptor, or NULL.
Puddle *puddle_descriptor_take(void);
void puddle_descriptor_give_back(Puddle *puddle);

// Walks the published puddles without a lock: start with `*cursor` at 0; NULL at the end.
Puddle *puddles_next(size_t *cursor);

void puddles_each_lock(LockAction *action);
