#include "trace/trail.h"

#include <string.h>

#include "os/own_memory.h"

#define FIRST_SIZE (8 * KIB)
#define LARGEST_SIZE (2 * MIB)
#define GROWTH 4
#define TABLE_SHARE 4

static const Trail *no_trails[2];

void trail_cache_init(TrailCache *cache) {
    *cache = (TrailCache){.table = no_trails, .shift = 63};
}

static size_t table_length(const TrailCache *cache) {
    return cache->size / TABLE_SHARE / sizeof(Trail *);
}

static void start_afresh(TrailCache *cache) {
    size_t size = MIN(MAX(cache->size * GROWTH, FIRST_SIZE), LARGEST_SIZE);
    const Trail **larger = size != cache->size ? own_allocate(size) : NULL;
    if (larger != NULL) {
        own_release(cache->size != 0 ? cache->table : NULL, cache->size);
        cache->table = larger;
        cache->size = size;
        cache->shift = 64 - floor_log2(table_length(cache));
    } else {
        memset(cache->table, 0, cache->size / TABLE_SHARE);
    }
    cache->next = (char *)cache->table + cache->size / TABLE_SHARE;
    cache->end = (char *)cache->table + cache->size;
    cache->count = 0;
}

static bool has_room(const TrailCache *cache, size_t size) {
    return size <= (size_t)(cache->end - cache->next) && cache->count < table_length(cache) / 4;
}

void trail_remember(TrailCache *cache, Caller caller, uint64_t tag, const Walk *walk,
                    uintptr_t result) {
    if (!walk->is_repeatable || (walk->depends_on_fp && caller.fp == 0)) {
        return;
    }
    size_t group_count = round_up(walk->witness_count, TRAIL_GROUP) / TRAIL_GROUP;
    size_t size = sizeof(Trail) + group_count * sizeof(WitnessGroup);
    if (!has_room(cache, size)) {
        start_afresh(cache);
    }
    if (!has_room(cache, size)) {
        return;
    }
    Trail *trail = (Trail *)cache->next;
    cache->next += size;
    cache->count++;
    trail->caller = (Caller){caller.pc, caller.sp, walk->depends_on_fp ? caller.fp : 0};
    trail->tag = tag;
    trail->result = result;
    trail->past = trail->groups + group_count;
    for (size_t i = 0; i < group_count * TRAIL_GROUP; i++) {
        const Witness *witness = &walk->witnesses[MIN(i, walk->witness_count - 1)];
        trail->groups[i / TRAIL_GROUP].offsets[i % TRAIL_GROUP] = witness->offset;
        trail->groups[i / TRAIL_GROUP].values[i % TRAIL_GROUP] = witness->value;
    }
    *trail_place(cache, caller, tag) = trail;
}
