// A thread's memory of the stacks that it has walked. A trail lists where each return address lay
// and what it was, so checking one is a handful of independent loads.
//
// Trails are found by a key made from the caller's return address and stack pointer. When the one
// found differs further out, the word that differed makes the next key, and the trail under that
// key lists only the words beyond. So stacks with a common inner part form a trie, and each word of
// the stack is read once.
//
// Words are compared by their low halves. Two stacks could be confused only if one function had two
// callers exactly a multiple of 4 GiB apart, or if two 64-bit keys were equal.
#pragma once

#include "base/numbers.h"
#include "trace/walk.h"

#define TRAIL_GROUP 4
#define TRAIL_UNIT 16
// More probes than this would cost more than a walk.
#define TRAIL_PROBE_LIMIT 16

// A cache grows past TRAIL_CACHE_OWN_SIZE only while all caches that have done so fit in
// TRAIL_CACHES_BUDGET.
#define TRAIL_CACHE_OWN_SIZE (64 * KIB)
#define TRAIL_CACHES_BUDGET (16 * MIB)

typedef struct {
    uint16_t offsets[TRAIL_GROUP]; // in words
    uint32_t values[TRAIL_GROUP];
} WitnessGroup;

typedef struct {
    uint64_t key;
    uint32_t fp; // 0 if any will do
    uint32_t result;
    uint64_t size;         // in bytes, with the groups
    WitnessGroup groups[]; // the last is padded with repeats
} Trail;

// One piece of memory: the table, then the trails end to end. All are forgotten together.
typedef struct {
    uint16_t *table; // each trail's distance from here, in units; 0 if vacant
    uint32_t shift;
    uint32_t size;
    uint32_t used;
    uint32_t count;
    uint64_t age; // calls since it was emptied
} TrailCache;

// Where a search ended without finding its stack.
typedef struct {
    uint16_t *place; // NULL if the stack has none
    uint64_t key;
    size_t witnesses_seen; // how many of the stack's witnesses the key stands for
} TrailEnd;

void trail_cache_init(TrailCache *cache);

// The first stack to arrive gets the first place, and may be a rare one. Starting afresh now and
// then gives that place to the stacks that are common now.
void trail_cache_age(TrailCache *cache, size_t calls);

// Whether the rest of the stack is the trail's. If not, moves `end` past the difference. The order
// matters: each word's place is only known to be on the stack once those before it have matched.
FAST_PATH bool trail_matches(const Trail *trail, Caller caller, TrailEnd *end) {
    if (UNLIKELY(trail->key != end->key)) {
        end->key = hash_step(end->key, 0);
        return false;
    }
    if (trail->fp != 0 && trail->fp != (uint32_t)caller.fp) {
        end->key = hash_step(end->key, ~(uint64_t)(uint32_t)caller.fp);
        return false;
    }
    const WitnessGroup *past = (const WitnessGroup *)((const char *)trail + trail->size);
    for (const WitnessGroup *group = trail->groups; group != past; group++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < TRAIL_GROUP; i++) {
            uint32_t seen = (uint32_t)((const uintptr_t *)caller.sp)[group->offsets[i]];
            if (UNLIKELY(seen != group->values[i])) {
                end->key = hash_step(end->key, (uint64_t)group->offsets[i] << 32 | seen);
                end->witnesses_seen += (size_t)(group - trail->groups) * TRAIL_GROUP + i + 1;
                return false;
            }
        }
    }
    return true;
}

// Returns the stack's trail, or failing that fills in `*end`. `tag` stands for whatever else the
// result depends on.
FAST_PATH Trail *trail_search(const TrailCache *cache, Caller caller, uint64_t tag, TrailEnd *end) {
    // With a factor of its own for each part, no likely change in one makes up for one in another.
    *end = (TrailEnd){.key = caller.pc * 0x9E3779B97F4A7C15ULL + caller.sp * 0xC2B2AE3D27D4EB4FULL +
                             tag * 0xD6E8FEB86659FD93ULL};
    for (int probes = 0; probes < TRAIL_PROBE_LIMIT; probes++) {
        end->place = &cache->table[end->key >> cache->shift];
        size_t distance = *end->place;
        if (UNLIKELY(distance == 0)) {
            return NULL;
        }
        Trail *trail = (Trail *)((char *)cache->table + distance * TRAIL_UNIT);
        if (LIKELY(trail_matches(trail, caller, end))) {
            return trail;
        }
    }
    end->place = NULL;
    return NULL;
}

FAST_PATH const Trail *trail_find(const TrailCache *cache, Caller caller, uint64_t tag) {
    TrailEnd end;
    return trail_search(cache, caller, tag, &end);
}

// Remembers `result` for the stack that was just searched for and walked, and is still in place.
void trail_remember(TrailCache *cache, TrailEnd end, Caller caller, uint64_t tag, const Walk *walk,
                    uint32_t result);
