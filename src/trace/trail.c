#include "trace/trail.h"

#include <string.h>

#include "os/own_memory.h"

#define FIRST_SIZE (4 * KIB)
#define LARGEST_SIZE MIB // more would not stay in the processor's cache
#define GROWTH 4
#define TABLE_SHARE 8 // which leaves it about a sixth full
// Relearning a trail costs a few hundred nanoseconds, which this many calls make up for.
#define CALLS_PER_RELEARNING 1024

static_assert(LARGEST_SIZE / TRAIL_UNIT - 1 <= UINT16_MAX, "the table can refer to every trail");

static uint16_t no_trails[2];
static size_t budget_taken;

void trail_cache_init(TrailCache *cache) {
    *cache = (TrailCache){.table = no_trails, .shift = 63};
}

static void empty(TrailCache *cache) {
    cache->used = cache->size / TABLE_SHARE;
    cache->count = 0;
    cache->age = 0;
    memset(cache->table, 0, cache->used);
}

// A trail that has turned to zeros has a key that no search makes.
void trail_cache_discard(TrailCache *cache) {
    pages_discard(cache->table, cache->size, 1);
}

static size_t budget_for(size_t size) {
    return size > TRAIL_CACHE_OWN_SIZE ? size : 0;
}

// The memory that a cache outgrows is soon used again by another, so only the difference counts.
static bool may_grow(const TrailCache *cache, size_t size) {
    size_t more = budget_for(size) - budget_for(cache->size);
    if (more != 0 && ATOMIC_ADD(budget_taken, more) > TRAIL_CACHES_BUDGET) {
        ATOMIC_ADD(budget_taken, -more);
        return false;
    }
    return size != cache->size;
}

static void make_room(TrailCache *cache) {
    size_t size = MIN(MAX((size_t)cache->size * GROWTH, FIRST_SIZE), LARGEST_SIZE);
    uint16_t *larger = may_grow(cache, size) ? own_allocate(size) : NULL;
    if (larger != NULL) {
        trail_cache_discard(cache);
        own_release(cache->size != 0 ? cache->table : NULL, cache->size);
        cache->table = larger;
        cache->size = (uint32_t)size;
        cache->shift = 64 - floor_log2(size / TABLE_SHARE / sizeof *larger);
    }
    empty(cache);
}

void trail_cache_age(TrailCache *cache, size_t calls) {
    cache->age += calls;
    if (cache->age > (cache->count + cache->size / KIB) * CALLS_PER_RELEARNING) {
        empty(cache);
    }
}

static size_t size_beyond(TrailEnd end, const Walk *walk) {
    size_t count = walk->witness_count - end.witnesses_seen;
    return sizeof(Trail) + round_up(count, TRAIL_GROUP) / TRAIL_GROUP * sizeof(WitnessGroup);
}

void trail_remember(TrailCache *cache, TrailEnd end, Caller caller, uint64_t tag, const Walk *walk,
                    uint32_t number, void *row) {
    // A walk has fewer witnesses than the search saw if a page could not be tested this time.
    if (end.probes >= TRAIL_PROBE_LIMIT || !walk->is_repeatable ||
        end.witnesses_seen > walk->witness_count ||
        (walk->depends_on_fp && (uint32_t)caller.fp == 0)) {
        return;
    }
    if (size_beyond(end, walk) > cache->size - cache->used) {
        make_room(cache);
        trail_search(cache, caller, tag, &end);
    }
    size_t size = size_beyond(end, walk);
    if (size > cache->size - cache->used) {
        return;
    }
    Trail *trail = (Trail *)((char *)cache->table + cache->used);
    *trail = (Trail){.key = end.key,
                     .past = (const WitnessGroup *)((char *)trail + size),
                     .row = row,
                     .number = number,
                     .fp = walk->depends_on_fp ? (uint32_t)caller.fp : 0};
    WitnessGroup *group = trail->groups;
    for (size_t first = end.witnesses_seen; first < walk->witness_count; first += TRAIL_GROUP) {
        for (size_t i = 0; i < TRAIL_GROUP; i++) {
            const Witness *witness = &walk->witnesses[MIN(first + i, walk->witness_count - 1)];
            group->offsets[i] = witness->offset;
            group->values[i] = witness->value;
        }
        group++;
    }
    *end.place = (uint16_t)(cache->used / TRAIL_UNIT);
    cache->used += (uint32_t)round_up(size, TRAIL_UNIT);
    cache->count++;
}
