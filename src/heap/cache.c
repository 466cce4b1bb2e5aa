#include "heap/cache.h"

#include <string.h>

#include "base/numbers.h"
#include "heap/hash.h"
#include "heap/purge.h"
#include "os/clock.h"
#include "os/own_memory.h"

// A bin starts with room for about this much, so that a class that is barely used costs little.
#define FIRST_BIN_BYTES KIB
// A bin doubles at each trip to its pool, until it has both this many bytes and this many slots.
#define GROWN_BIN_BYTES (48 * KIB)
#define GROWN_BIN_SLOTS 8
#define FEWEST_SLOTS 2
#define MOST_SLOTS 256

#define IDLE_NANOSECONDS 20'000'000

static size_t total_cost; // of every bin that is open and has not been raided
static Lock lock;         // for what follows
static Cache *all_caches;
static uint64_t last_raid;
static bool lacks_barrier; // idle threads then keep what they have

static bool is_raided(const Bin *bin) {
    return bin->bottom > bin->limit;
}

static size_t bin_length(const Bin *bin) {
    return (size_t)(is_raided(bin) ? bin->bottom - bin->limit : bin->limit - bin->bottom);
}

static size_t cost_of(const Bin *bin) {
    return bin_length(bin) * (bin->capacity + sizeof(Slot));
}

static void release_array(Slot *slots, size_t length) {
    if (slots != NULL) {
        own_release(slots - BIN_FETCH_AHEAD, (BIN_FETCH_AHEAD + length) * sizeof *slots);
    }
}

static void set_length(Bin *bin, size_t length) {
    Slot *slots = own_allocate((BIN_FETCH_AHEAD + length) * sizeof *slots);
    if (slots == NULL) {
        return;
    }
    slots += BIN_FETCH_AHEAD;
    size_t count = (size_t)(bin->top - bin->bottom);
    Bin old = *bin;
    if (count != 0) {
        memcpy(slots, old.bottom, count * sizeof *slots);
    }
    *bin = (Bin){slots + count, slots, slots + length, .capacity = old.capacity};
    ATOMIC_ADD(total_cost, cost_of(bin) - cost_of(&old));
    release_array(old.bottom, bin_length(&old));
}

static void close_bin(Bin *bin, Puddle **emptied) {
    Bin old = *bin;
    if (old.bottom == NULL) {
        return;
    }
    *bin = (Bin){0};
    Slot *array = is_raided(&old) ? old.limit : old.bottom;
    pools_put_back(array + old.raided, (size_t)(old.top - array) - old.raided, emptied);
    ATOMIC_ADD(total_cost, is_raided(&old) ? 0 : -cost_of(&old));
    release_array(array, bin_length(&old));
}

// With bottom and limit exchanged, the owner finds each bin both empty and full.
static void bar_bins(Cache *cache) {
    for (Bin *bin = cache->bins; bin < cache->bins + CLASS_COUNT; bin++) {
        if (bin->bottom < bin->limit) {
            Slot *array = bin->bottom;
            ATOMIC_ADD(total_cost, -cost_of(bin));
            STORE_RELAXED(bin->bottom, bin->limit);
            STORE_RELAXED(bin->limit, array);
        }
    }
}

// The owner may have been interrupted in one last pop, so the top slot of each bin stays.
static void empty_barred_bins(Cache *cache, Puddle **emptied) {
    for (Bin *bin = cache->bins; bin < cache->bins + CLASS_COUNT; bin++) {
        size_t count = is_raided(bin) ? (size_t)(LOAD_RELAXED(bin->top) - bin->limit) : 0;
        if (count > bin->raided + 1U) {
            pools_put_back(bin->limit + bin->raided, count - 1 - bin->raided, emptied);
            bin->raided = (uint32_t)(count - 1);
        }
    }
}

// A cache is idle if it has made no trip to a pool since the raid before.
static void raid_idle_caches(Puddle **emptied) {
    Cache *barred = NULL;
    for (Cache *cache = all_caches; cache != NULL; cache = cache->next) {
        if (!lock_try(&cache->lock)) {
            continue;
        }
        bool has_become_idle = cache->quiet_raids == 1;
        cache->quiet_raids += cache->quiet_raids < 2;
        if (has_become_idle) {
            bar_bins(cache);
            cache->next_barred = barred;
            barred = cache;
        } else {
            lock_release(&cache->lock);
        }
    }
    lacks_barrier = barred != NULL && !barrier_on_all_threads();
    for (Cache *cache = barred; cache != NULL; cache = cache->next_barred) {
        if (!lacks_barrier) {
            empty_barred_bins(cache, emptied);
        }
        lock_release(&cache->lock);
    }
}

static bool has_budget(size_t cost, Puddle **emptied) {
    if (LOAD_RELAXED(total_cost) + cost > CACHE_BUDGET) {
        uint64_t now = clock_monotonic();
        if (now - LOAD_RELAXED(last_raid) >= IDLE_NANOSECONDS && lock_try(&lock)) {
            STORE_RELAXED(last_raid, now);
            if (!lacks_barrier) {
                raid_idle_caches(emptied);
            }
            lock_release(&lock);
        }
    }
    return LOAD_RELAXED(total_cost) + cost <= CACHE_BUDGET;
}

static void grow(Bin *bin, Puddle **emptied) {
    size_t length = bin_length(bin);
    bool is_grown = length >= GROWN_BIN_SLOTS && length * bin->capacity >= GROWN_BIN_BYTES;
    if (!is_grown && length < MOST_SLOTS && has_budget(cost_of(bin), emptied)) {
        set_length(bin, MIN(2 * length, MOST_SLOTS));
    }
}

// Small slots get a first bin whatever the budget says, or a new thread would lock at every call.
static void open_bin(Bin *bin, const Pool *pool, Puddle **emptied) {
    close_bin(bin, emptied);
    bin->capacity = pool->capacity;
    if (pool->stride <= FIRST_BIN_BYTES || has_budget(FEWEST_SLOTS * pool->stride, emptied)) {
        set_length(bin, MIN(MAX(FIRST_BIN_BYTES / pool->stride, FEWEST_SLOTS), MOST_SLOTS));
    }
}

static bool is_open(const Bin *bin) {
    return bin->bottom < bin->limit;
}

static void begin_trip(Cache *cache) {
    if (UNLIKELY(!cache->is_listed)) {
        lock_acquire(&lock);
        cache->is_listed = true;
        cache->next = all_caches;
        all_caches = cache;
        lock_release(&lock);
    }
    lock_acquire(&cache->lock);
    cache->quiet_raids = 0;
}

// Dissolving may report an error, and the program's abort handler may then call malloc.
static void end_trip(Cache *cache, Puddle *emptied) {
    lock_release(&cache->lock);
    pools_dissolve(emptied);
}

Slot cache_take(Cache *cache, Pool *pool) {
    purge_if_heap_has_grown();
    Slot slot = {0};
    if (pool->bin == BIN_NONE) {
        // Medium slots all come from one shard, or each thread would keep part-used long puddles.
        pool_take(pool, pool->stride > LARGEST_STRIDE ? 0 : cache->shard, &slot, 1);
        return slot;
    }
    Bin *bin = &cache->bins[pool->bin];
    Puddle *emptied = NULL;
    begin_trip(cache);
    if (!is_open(bin)) {
        open_bin(bin, pool, &emptied);
    } else if (bin_is_empty(bin)) {
        grow(bin, &emptied);
    }
    if (!is_open(bin)) {
        pool_take(pool, cache->shard, &slot, 1);
    } else if (bin_is_empty(bin)) {
        bin->top += pool_take(pool, cache->shard, bin->bottom, bin_length(bin) / 2);
    }
    slot = bin_is_empty(bin) ? slot : bin_pop(bin);
    end_trip(cache, emptied);
    return slot;
}

void cache_put_in_full_bin(Cache *cache, unsigned bin_index, Slot slot) {
    if (bin_index == BIN_NONE) {
        pools_give_back(&slot, 1);
        return;
    }
    Bin *bin = &cache->bins[bin_index];
    Puddle *emptied = NULL;
    begin_trip(cache);
    if (is_open(bin)) {
        grow(bin, &emptied);
    } else {
        open_bin(bin, hash_find((uintptr_t)slot.block, NULL)->pool, &emptied);
    }
    if (is_open(bin) && bin->top == bin->limit) {
        // The older half goes; the newer is likelier to be in the processor's cache.
        size_t half = bin_length(bin) / 2;
        pools_put_back(bin->bottom, half, &emptied);
        memmove(bin->bottom, bin->bottom + half, (bin_length(bin) - half) * sizeof slot);
        bin->top -= half;
    }
    if (is_open(bin)) {
        *bin->top++ = slot;
    } else {
        pools_put_back(&slot, 1, &emptied);
    }
    end_trip(cache, emptied);
}

static void close_bins(Cache *cache, unsigned first, unsigned past) {
    Puddle *emptied = NULL;
    lock_acquire(&cache->lock);
    for (unsigned i = first; i < past; i++) {
        close_bin(&cache->bins[i], &emptied);
    }
    end_trip(cache, emptied);
}

void cache_flush(Cache *cache) {
    close_bins(cache, 0, BIN_COUNT);
}

void cache_close_bin(Cache *cache, unsigned bin_index) {
    close_bins(cache, bin_index, bin_index + 1);
}

// A cache's own lock is left out: a fork child never uses the caches of other threads.
void caches_each_lock(LockAction *action) {
    action(&lock);
}
