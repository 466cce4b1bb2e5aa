// A thread's cache: one bin of free slots per pool, used without a lock. A zeroed bin is both empty
// and full, so "not set up" needs no test of its own.
//
// Bins start tiny and grow with use, out of one budget for the process. When that is spent, the
// caches of idle threads are raided. The fast paths pay nothing for this: the raider bars the bins
// and waits for a barrier, after which the owner can only finish the one push or pop that it had
// begun. So each bin_pop needs its own bin_is_empty, with no other call on the cache in between.
#pragma once

#include "heap/pool.h"

#define NAMED_BIN_COUNT 47
#define BIN_NONE (CLASS_COUNT + NAMED_BIN_COUNT) // never holds a slot: for pools that have no bin
#define BIN_COUNT (BIN_NONE + 1)
#define BIN_FETCH_AHEAD 3
#define CACHE_BUDGET (32 * MIB)

typedef struct {
    Slot *top;
    Slot *bottom;
    Slot *limit;
    uint32_t capacity; // of its pool's slots
    uint32_t raided;   // how many of its lowest slots a raid has taken
} Bin;

// A zeroed Cache is ready for use. Once used, it must last as long as the process.
typedef struct Cache {
    Bin bins[BIN_COUNT];
    unsigned shard;
    Lock lock; // between the owner's trips to a pool and a raid
    unsigned quiet_raids;
    bool is_listed;
    struct Cache *next;
    struct Cache *next_barred;
} Cache;

FAST_PATH bool bin_is_empty(const Bin *bin) {
    return bin->top <= bin->bottom;
}

FAST_PATH Slot bin_pop(Bin *bin) {
    return *--bin->top;
}

// For a caller that reads each slot before it uses it.
FAST_PATH void slot_fetch(Slot slot) {
    __builtin_prefetch(slot.block);
    __builtin_prefetch(slot.record);
}

// Blanks lie below the bottom, so this needs no test.
FAST_PATH void bin_fetch_ahead(const Bin *bin) {
    slot_fetch(bin->top[-BIN_FETCH_AHEAD]);
}

// Takes a slot, refilling the bin if need be. Its block is NULL if memory ran out.
Slot cache_take(Cache *cache, Pool *pool);

void cache_put_in_full_bin(Cache *cache, unsigned bin_index, Slot slot);

// False, with nothing done, if the bin is full.
FAST_PATH bool cache_try_put(Cache *cache, unsigned bin_index, Slot slot) {
    Bin *bin = &cache->bins[bin_index];
    if (UNLIKELY(bin->top >= bin->limit)) {
        return false;
    }
    *bin->top++ = slot;
    return true;
}

FAST_PATH void cache_put(Cache *cache, unsigned bin_index, Slot slot) {
    if (!cache_try_put(cache, bin_index, slot)) {
        cache_put_in_full_bin(cache, bin_index, slot);
    }
}

// Returns every slot to its puddle, and the bins' cost to the budget.
void cache_flush(Cache *cache);

// Flushes one bin and frees it for another pool.
void cache_close_bin(Cache *cache, unsigned bin_index);

void caches_each_lock(LockAction *action);
