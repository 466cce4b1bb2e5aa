// A thread's memory of the stacks that it has walked. A trail lists where each return address lay
// and what it was. Checking one is a handful of independent loads, and is exact.
//
// Trails are found by the caller's return address and stack pointer. When the one found differs
// further out, the word that differed picks the next place to look, so that stacks with a common
// inner part form a trie with only its forks.
#pragma once

#include "base/numbers.h"
#include "trace/walk.h"

#define TRAIL_GROUP 4

typedef struct {
    uint32_t offsets[TRAIL_GROUP];
    uintptr_t values[TRAIL_GROUP];
} WitnessGroup;

typedef struct {
    Caller caller; // `fp` is 0 if any will do
    uint64_t tag;
    uintptr_t result;
    const WitnessGroup *past;
    WitnessGroup groups[]; // the last is padded with repeats
} Trail;

typedef struct {
    const Trail **table; // at most a quarter full
    unsigned shift;
    char *next; // trails are laid end to end, and all forgotten when there is no more room
    char *end;
    size_t count;
    size_t size; // of the piece that holds the table and the trails
} TrailCache;

void trail_cache_init(TrailCache *cache);

// Whether the stack is the trail's. If not, `*seen` is the first word to differ. The order matters:
// each word's place is only known to be on the stack once those before it have matched.
FAST_PATH bool trail_matches(const Trail *trail, Caller caller, uint64_t tag, uintptr_t *seen) {
    *seen = 0;
    if (UNLIKELY(trail->caller.pc != caller.pc || trail->caller.sp != caller.sp ||
                 trail->tag != tag)) {
        return false;
    }
    if (trail->caller.fp != 0 && trail->caller.fp != caller.fp) {
        *seen = caller.fp;
        return false;
    }
    for (const WitnessGroup *group = trail->groups; group != trail->past; group++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < TRAIL_GROUP; i++) {
            *seen = *(const uintptr_t *)(caller.sp + group->offsets[i]);
            if (UNLIKELY(*seen != group->values[i])) {
                return false;
            }
        }
    }
    return true;
}

// Where the trail for this stack is, or else where it belongs.
FAST_PATH const Trail **trail_place(const TrailCache *cache, Caller caller, uint64_t tag) {
    uint64_t key = hash_step(caller.sp, caller.pc + tag);
    for (;;) {
        const Trail **place = &cache->table[key >> cache->shift];
        uintptr_t seen;
        if (UNLIKELY(*place == NULL) || trail_matches(*place, caller, tag, &seen)) {
            return place;
        }
        key = hash_step(key, seen);
    }
}

// `tag` stands for whatever else the result depends on.
FAST_PATH const Trail *trail_find(const TrailCache *cache, Caller caller, uint64_t tag) {
    return *trail_place(cache, caller, tag);
}

// Remembers `result` for the stack that was just walked, and is still in place.
void trail_remember(TrailCache *cache, Caller caller, uint64_t tag, const Walk *walk,
                    uintptr_t result);
