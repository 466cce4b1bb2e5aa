// The one global hash, from granule to puddle. Every granule of every puddle is filed, first at the
// low bits of its number, so that neighbours never collide, and failing that at one other place.
// It is read without a lock: an entry is only a candidate until the puddle's own range confirms it.
#pragma once

#include "base/numbers.h"
#include "heap/puddle.h"

typedef struct {
    Puddle **entries;
    size_t mask;
} HashView;

extern INTERNAL HashView hash_view;

// The candidate at the first probe, or NULL.
FAST_PATH Puddle *hash_first_probe(const void *pointer) {
    // The mask is read first and written last, so it is never too wide for the entries.
    size_t mask = LOAD_ACQUIRE(hash_view.mask);
    Puddle **entries = LOAD_RELAXED(hash_view.entries);
    return LOAD_ACQUIRE(entries[((uintptr_t)pointer >> GRANULE_LOG2) & mask]);
}

// The other place at which a granule may be filed, in a table of 2^`size_log2` entries.
static inline size_t hash_second_place(uintptr_t granule, unsigned size_log2) {
    return hash_step(0, granule) >> (64 - size_log2);
}

// The puddle whose extent holds `address`, or NULL. Adds 1 to `*second_probes`, if that is given,
// when the first did not settle it.
Puddle *hash_find(uintptr_t address, uint64_t *second_probes);

// Files a puddle and publishes it. False if memory ran out.
bool hash_publish(Puddle *puddle);
void hash_withdraw(Puddle *puddle);

// Publishes a puddle that was withdrawn to be resized, and that the program is still using. If
// memory runs out, `hash_find` finds it by a search of all puddles until the hash next grows.
void hash_publish_again(Puddle *puddle);

// Every published puddle lies in this range.
Range hash_bounds(void);

void hash_each_lock(LockAction *action);
