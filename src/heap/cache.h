// A thread's cache: one bin of free slots per pool, used without a lock. A zeroed bin is both empty
// and full, so "not set up" needs no test of its own.
#pragma once

#include "heap/pool.h"

#define NAMED_BIN_COUNT 47
#define BIN_NONE (CLASS_COUNT + NAMED_BIN_COUNT) // never holds a slot: for pools that have no bin
#define BIN_COUNT (BIN_NONE + 1)
#define BIN_FETCH_AHEAD 3

typedef struct {
    Slot *top;
    Slot *bottom;
    Slot *limit;
    uint32_t capacity; // of its pool's slots
    uint32_t batch;    // how many the next refill takes
} Bin;

typedef struct {
    Bin bins[BIN_COUNT];
    unsigned shard;
} Cache;

FAST_PATH bool bin_is_empty(const Bin *bin) {
    return bin->top == bin->bottom;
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

FAST_PATH void cache_put(Cache *cache, unsigned bin_index, Slot slot) {
    Bin *bin = &cache->bins[bin_index];
    if (LIKELY(bin->top != bin->limit)) {
        *bin->top++ = slot;
    } else {
        cache_put_in_full_bin(cache, bin_index, slot);
    }
}

// Returns every slot to its puddle.
void cache_flush(Cache *cache);

// Flushes one bin and frees it for another pool.
void cache_close_bin(Cache *cache, unsigned bin_index);
