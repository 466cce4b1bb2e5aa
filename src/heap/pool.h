// A pool hands out slots of one size from its puddles, in batches. It is split into shards, each
// with its own lock and puddles, so that threads neither wait for each other nor share cache lines.
#pragma once

#include "heap/puddle.h"
#include "heap/size_class.h"

#define SHARD_COUNT 8

// Up to this stride, blocks start on nearly every page of a puddle, so a huge page commits little
// in vain.
#define LARGEST_DENSE_STRIDE (5 * KIB)

struct Pool {
    uint32_t stride;
    uint32_t capacity;
    uint32_t bin;
    uint32_t freed_bin; // where its freed slots go; usually the same
    uint32_t label;     // its owner's: 0 for a size class
    uint32_t lead;      // bytes before a puddle's first slot
    uint32_t long_puddle_size;
    size_t puddle_count;
    Puddle *partial[SHARD_COUNT]; // rings of the puddles that have a free slot
    uint32_t partial_count[SHARD_COUNT];
};

// What the layer above asks of every slot.
typedef struct {
    size_t record_size;
    size_t gap;     // bytes at the end of each slot, and before the first, that no block may use
    bool has_reach; // for the leak scan
    // Called under the shard's lock for slots `first` to `past` - 1 before they are first handed
    // out.
    void (*prepare)(const Puddle *puddle, size_t first, size_t past);
    // Called without locks for a puddle whose slots have all come back, before it is dissolved.
    void (*inspect)(Puddle *puddle);
    // Called without locks for free slots `first` to `past` - 1, before their pages are purged.
    void (*inspect_slots)(Puddle *puddle, size_t first, size_t past);
    // Called under the shard's lock for a purged page, before a slot on it is handed out.
    void (*restore)(const Puddle *puddle, Range page);
} SlotFormat;

extern INTERNAL Pool class_pools[CLASS_COUNT];

void pools_start(const SlotFormat *format);
const SlotFormat *pools_slot_format(void);

// `stride` is at least 2, and includes the gap.
void pool_init(Pool *pool, size_t stride, unsigned bin, unsigned label);

// Takes up to `wanted` slots, to be used from the last to the first. 0 if memory ran out.
size_t pool_take(Pool *pool, unsigned shard, Slot *slots, size_t wanted);

// Returns slots, of any pools, to their puddles.
void pools_give_back(const Slot *slots, size_t count);

// The same in two steps, for a caller that holds a lock: the puddles that became empty are added
// to a list, which starts as NULL, and dissolved later.
void pools_put_back(const Slot *slots, size_t count, Puddle **emptied);
void pools_dissolve(Puddle *emptied);

// All the free slots of one puddle, borrowed so that they can be purged without the shard's lock.
typedef struct {
    Pool *pool;
    unsigned shard;
    size_t unvisited; // puddles of the ring
    Puddle *puddle;
    uint32_t count;
    uint64_t free_map[GRANULE / BLOCK_ALIGNMENT / 64];
} SlotLoan;

// Goes once round a size class's puddles in one shard. Each loan_next returns the loan before and
// borrows from the next puddle that is wanted; call it until it gives false.
void loan_begin(SlotLoan *loan, Pool *pool, unsigned shard);
bool loan_next(SlotLoan *loan, bool (*is_wanted)(Puddle *puddle));

// Dissolves a puddle with whatever is in it. No cache may hold a slot of it.
void pool_drop_puddle(Puddle *puddle);

static inline bool puddle_slot_is_in_pool(const Puddle *puddle, size_t index) {
    return (puddle->free_map[index / 64] >> (index % 64) & 1) != 0;
}

void pools_each_lock(LockAction *action);
