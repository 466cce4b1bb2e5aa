#include "trace/trail.h"

#include <string.h>

#include "os/own_memory.h"

#define FIRST_SIZE (4 * KIB)
#define LARGEST_SIZE MIB // more would not stay in the processor's cache
#define GROWTH 4
#define TABLE_SHARE 4 // which leaves it at most a tenth full
// Relearning a trail costs a few hundred nanoseconds, which this many calls make up for.
#define CALLS_PER_RELEARNING 1024

static uint16_t no_trails[2];

void trail_cache_init(TrailCache *cache) {
    *cache = (TrailCache){.table = no_trails, .shift = 63};
}

static void empty(TrailCache *cache) {
    cache->used = cache->size / TABLE_SHARE;
    cache->count = 0;
    cache->age = 0;
    memset(cache->table, 0, cache->used);
}

static void make_room(TrailCache *cache) {
    size_t size = MIN(MAX((size_t)cache->size * GROWTH, FIRST_SIZE), LARGEST_SIZE);
    uint16_t *larger = size != cache->size ? own_allocate(size) : NULL;
    if (larger != NULL) {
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

void trail_remember(TrailCache *cache, uint16_t *vacancy, Caller caller, uint64_t tag,
                    const Walk *walk, uint32_t result) {
    if (vacancy == NULL || !walk->is_repeatable ||
        (walk->depends_on_fp && (uint32_t)caller.fp == 0)) {
        return;
    }
    size_t group_count = round_up(walk->witness_count, TRAIL_GROUP) / TRAIL_GROUP;
    uint32_t size = (uint32_t)(sizeof(Trail) + group_count * sizeof(WitnessGroup));
    if (size > cache->size - cache->used) {
        make_room(cache);
        trail_search(cache, caller, tag, &vacancy);
    }
    if (size > cache->size - cache->used) {
        return;
    }
    Trail *trail = (Trail *)((char *)cache->table + cache->used);
    *trail = (Trail){.pc = caller.pc,
                     .tag = tag,
                     .sp = (uint32_t)caller.sp,
                     .fp = walk->depends_on_fp ? (uint32_t)caller.fp : 0,
                     .result = result,
                     .size = size};
    for (size_t i = 0; i < group_count * TRAIL_GROUP; i++) {
        const Witness *witness = &walk->witnesses[MIN(i, walk->witness_count - 1)];
        trail->groups[i / TRAIL_GROUP].offsets[i % TRAIL_GROUP] = witness->offset;
        trail->groups[i / TRAIL_GROUP].values[i % TRAIL_GROUP] = witness->value;
    }
    *vacancy = (uint16_t)(cache->used / TRAIL_UNIT);
    cache->used += (uint32_t)round_up(size, TRAIL_UNIT);
    cache->count++;
}
