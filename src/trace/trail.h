// A thread's memory of the stacks that it has walked. A trail lists where each return address lay
// and what it was, so checking one is a handful of independent loads.
//
// Trails are found by the caller's return address and stack pointer. When the one found differs
// further out, the word that differed picks the next place to look, so that stacks with a common
// inner part form a trie with only its forks.
//
// Words are compared by their low halves, which fits 16 frames in two cache lines. Two stacks could
// be confused only if one function had two callers exactly a multiple of 4 GiB apart.
#pragma once

#include "base/numbers.h"
#include "trace/walk.h"

#define TRAIL_GROUP 4
#define TRAIL_UNIT 64 // trails begin on cache lines
// More probes than this would cost more than a walk.
#define TRAIL_PROBE_LIMIT 6

typedef struct {
    uint16_t offsets[TRAIL_GROUP]; // in words
    uint32_t values[TRAIL_GROUP];
} WitnessGroup;

typedef struct {
    uintptr_t pc;
    uint64_t tag;
    uint32_t sp;
    uint32_t fp; // 0 if any will do
    uint32_t result;
    uint32_t size;         // in bytes, with the groups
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

void trail_cache_init(TrailCache *cache);

// The first stack to arrive gets the first place, and may be a rare one. Starting afresh now and
// then gives that place to the stacks that are common now.
void trail_cache_age(TrailCache *cache, size_t calls);

// Whether the stack is the trail's. If not, `*fork` tells how it differs. The order matters: each
// word's place is only known to be on the stack once those before it have matched.
FAST_PATH bool trail_matches(const Trail *trail, Caller caller, uint64_t tag, uint64_t *fork) {
    if (UNLIKELY(trail->pc != caller.pc || trail->sp != (uint32_t)caller.sp || trail->tag != tag)) {
        *fork = 0;
        return false;
    }
    if (trail->fp != 0 && trail->fp != (uint32_t)caller.fp) {
        *fork = caller.fp;
        return false;
    }
    const WitnessGroup *past = (const WitnessGroup *)((const char *)trail + trail->size);
    for (const WitnessGroup *group = trail->groups; group != past; group++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < TRAIL_GROUP; i++) {
            uint32_t seen = (uint32_t)((const uintptr_t *)caller.sp)[group->offsets[i]];
            if (UNLIKELY(seen != group->values[i])) {
                *fork = (uint64_t)group->offsets[i] << 32 | seen;
                return false;
            }
        }
    }
    return true;
}

// Returns the stack's trail. Failing that, sets `*vacancy` to its place, or to NULL if it has none.
// `tag` stands for whatever else the result depends on.
FAST_PATH const Trail *trail_search(const TrailCache *cache, Caller caller, uint64_t tag,
                                    uint16_t **vacancy) {
    uint64_t key = hash_step(caller.sp, caller.pc + tag);
    for (int probes = 0; probes < TRAIL_PROBE_LIMIT; probes++) {
        *vacancy = &cache->table[key >> cache->shift];
        if (UNLIKELY(**vacancy == 0)) {
            return NULL;
        }
        size_t distance = **vacancy;
        const Trail *trail = (const Trail *)((char *)cache->table + distance * TRAIL_UNIT);
        uint64_t fork;
        if (LIKELY(trail_matches(trail, caller, tag, &fork))) {
            return trail;
        }
        key = hash_step(key, fork);
    }
    *vacancy = NULL;
    return NULL;
}

FAST_PATH const Trail *trail_find(const TrailCache *cache, Caller caller, uint64_t tag) {
    uint16_t *vacancy;
    return trail_search(cache, caller, tag, &vacancy);
}

// Remembers `result` for the stack that was just searched for and walked, and is still in place.
void trail_remember(TrailCache *cache, uint16_t *vacancy, Caller caller, uint64_t tag,
                    const Walk *walk, uint32_t result);
