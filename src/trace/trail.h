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
// A stack that takes more probes than this gets no trail, since a walk costs less.
#define TRAIL_PROBE_LIMIT 16

// A cache grows past TRAIL_CACHE_OWN_SIZE only while all caches that have done so fit in
// TRAIL_CACHES_BUDGET.
#define TRAIL_CACHE_OWN_SIZE (64 * KIB)
#define TRAIL_CACHES_BUDGET (16 * MIB)

typedef struct {
    uint16_t offsets[TRAIL_GROUP]; // in words
    uint32_t values[TRAIL_GROUP];
} WitnessGroup;

// What a trail stands for is a row of some table. It has the row's address besides its number, so
// that a fast path need not look that up.
typedef struct {
    uint64_t key;
    const WitnessGroup *past;
    void *row;
    uint32_t number;
    uint32_t fp;           // 0 if any will do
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
    uint16_t *place;
    uint64_t key;
    size_t witnesses_seen; // how many of the stack's witnesses the key stands for
    size_t probes;
} TrailEnd;

// Spreads a number over all bits. Tags may be added up.
FAST_PATH uint64_t trail_tag(uint64_t number) {
    return number * 0xD6E8FEB86659FD93ULL;
}

void trail_cache_init(TrailCache *cache);

// Lets the system have a large cache's memory. Its trails are then not found.
void trail_cache_discard(TrailCache *cache);

// The first stack to arrive gets the first place, and may be a rare one. Starting afresh now and
// then gives that place to the stacks that are common now.
void trail_cache_age(TrailCache *cache, size_t calls);

// Makes the next key from a word and where it lay. This is hash_step with a factor that is short
// enough to be part of an instruction, which is why the word goes in the high half.
FAST_PATH void trail_end_move(TrailEnd *end, uint32_t word, uint32_t offset) {
    end->key = ((end->key << 23 | end->key >> 41) ^ ((uint64_t)word << 32 | offset)) * 0x61C88647;
}

// Whether the rest of the stack is the trail's. If not, moves `end` past the difference. The order
// matters: each word's place is only known to be on the stack once those before it have matched.
FAST_PATH bool trail_matches(const Trail *trail, Caller caller, TrailEnd *end) {
    if (UNLIKELY(trail->key != end->key)) {
        trail_end_move(end, 0, UINT32_MAX - 1);
        return false;
    }
    if (UNLIKELY(trail->fp != 0) && trail->fp != (uint32_t)caller.fp) {
        trail_end_move(end, (uint32_t)caller.fp, UINT32_MAX);
        return false;
    }
    for (const WitnessGroup *group = trail->groups; group != REREAD(trail->past); group++) {
#pragma GCC unroll 4
        for (size_t i = 0; i < TRAIL_GROUP; i++) {
            uint32_t seen = (uint32_t)((const uintptr_t *)caller.sp)[group->offsets[i]];
            if (UNLIKELY(seen != group->values[i])) {
                trail_end_move(end, seen, group->offsets[i]);
                end->witnesses_seen += (size_t)(group - trail->groups) * TRAIL_GROUP + i + 1;
                return false;
            }
        }
    }
    return true;
}

// Returns the stack's trail, or failing that fills in `*end`. `tag` stands for whatever else the
// result depends on, and comes from trail_tag. Most of the table is vacant, so the search soon
// ends.
FAST_PATH Trail *trail_search(const TrailCache *cache, Caller caller, uint64_t tag, TrailEnd *end) {
    // With its halves exchanged, no likely change in the stack pointer makes up for one in the pc.
    *end = (TrailEnd){.key = hash_step(0, caller.pc + (caller.sp << 32 | caller.sp >> 32) + tag)};
    for (;; end->probes++) {
        end->place = &REREAD(cache->table)[end->key >> REREAD(cache->shift)];
        size_t distance = *end->place;
        if (UNLIKELY(distance == 0)) {
            return NULL;
        }
        Trail *trail = (Trail *)((char *)REREAD(cache->table) + distance * TRAIL_UNIT);
        if (LIKELY(trail_matches(trail, caller, end))) {
            return trail;
        }
    }
}

FAST_PATH const Trail *trail_find(const TrailCache *cache, Caller caller, uint64_t tag) {
    TrailEnd end;
    return trail_search(cache, caller, tag, &end);
}

// Remembers a row for the stack that was just searched for and walked, and is still in place.
void trail_remember(TrailCache *cache, TrailEnd end, Caller caller, uint64_t tag, const Walk *walk,
                    uint32_t number, void *row);
