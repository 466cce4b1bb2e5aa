#include "heap/cache.h"

#include <string.h>

#include "base/numbers.h"
#include "heap/hash.h"
#include "os/own_memory.h"

#define BIN_BYTES (64 * KIB)
#define FEWEST_SLOTS 4
#define MOST_SLOTS 256

// A first refill takes about this much, so that a class that is barely used touches little memory.
#define FIRST_BATCH_BYTES KIB

static size_t bin_length(const Bin *bin) {
    return (size_t)(bin->limit - bin->bottom);
}

static bool open_bin(Bin *bin, const Pool *pool) {
    size_t length = MIN(MAX(BIN_BYTES / pool->stride, FEWEST_SLOTS), MOST_SLOTS);
    Slot *slots =
        pool->bin != BIN_NONE ? own_allocate((BIN_FETCH_AHEAD + length) * sizeof *slots) : NULL;
    if (slots != NULL) {
        slots += BIN_FETCH_AHEAD;
        *bin = (Bin){slots, slots, slots + length, pool->capacity, 0};
    }
    return slots != NULL;
}

Slot cache_take(Cache *cache, Pool *pool) {
    Bin *bin = &cache->bins[pool->bin];
    Slot slot = {0};
    if (bin->bottom == NULL && !open_bin(bin, pool)) {
        pool_take(pool, cache->shard, &slot, 1);
        return slot;
    }
    if (bin_is_empty(bin)) {
        size_t batch = bin->batch != 0 ? 2 * bin->batch : FIRST_BATCH_BYTES / pool->stride + 1;
        bin->batch = (uint32_t)MIN(batch, bin_length(bin) / 2);
        bin->top += pool_take(pool, cache->shard, bin->bottom, bin->batch);
    }
    return bin_is_empty(bin) ? slot : bin_pop(bin);
}

void cache_put_in_full_bin(Cache *cache, unsigned bin_index, Slot slot) {
    Bin *bin = &cache->bins[bin_index];
    if (bin->bottom != NULL) {
        // The older half goes; the newer is likelier to be in the processor's cache.
        size_t half = bin_length(bin) / 2;
        pools_give_back(bin->bottom, half);
        memmove(bin->bottom, bin->bottom + half, (bin_length(bin) - half) * sizeof slot);
        bin->top -= half;
    } else if (bin_index == BIN_NONE ||
               !open_bin(bin, hash_find((uintptr_t)slot.block, NULL)->pool)) {
        pools_give_back(&slot, 1);
        return;
    }
    *bin->top++ = slot;
}

static void flush_bin(Bin *bin) {
    if (!bin_is_empty(bin)) {
        size_t count = (size_t)(bin->top - bin->bottom);
        bin->top = bin->bottom;
        bin->batch = 0;
        pools_give_back(bin->bottom, count);
    }
}

void cache_flush(Cache *cache) {
    for (size_t i = 0; i < BIN_COUNT; i++) {
        flush_bin(&cache->bins[i]);
    }
}

void cache_close_bin(Cache *cache, unsigned bin_index) {
    Bin *bin = &cache->bins[bin_index];
    flush_bin(bin);
    if (bin->bottom != NULL) {
        own_release(bin->bottom - BIN_FETCH_AHEAD,
                    (BIN_FETCH_AHEAD + bin_length(bin)) * sizeof(Slot));
    }
    *bin = (Bin){0};
}
