// The largest few of many candidates, and the total of the rest, without sorting them all.
#pragma once

#include "base/sort.h"
#include "snapshot/measure.h"

typedef struct {
    Ranked *items; // after shortlist_close: the chosen, largest first
    size_t count;
    size_t limit;
    uint64_t floor; // a key must exceed this to have a chance
    size_t offered;
    Amount total; // of all that were offered
} Shortlist;

// If memory runs out, the list chooses nothing and still totals.
Shortlist shortlist_open(Arena *arena, size_t limit);

void shortlist_keep(Shortlist *list, Ranked item);

// A candidate with key 0 is no candidate. Among equal keys, lower indexes offered first win.
static inline void shortlist_offer(Shortlist *list, uint64_t key, size_t index, Amount amount) {
    if (key != 0) {
        list->offered++;
        amount_add(&list->total, amount);
    }
    if (key > list->floor) {
        shortlist_keep(list, (Ranked){key, index});
    }
}

void shortlist_close(Shortlist *list);
