// Finds a row's number by the hash of its contents. One writer at a time; readers need no lock, but
// may then miss a row that is there.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"
#include "ledger/ledger.h"

typedef struct {
    size_t mask;
    uint64_t *entries; // the hash's high half above the row's number; 0 if vacant
} IndexTable;

// Zeroed, it is empty.
typedef struct {
    const IndexTable *table;
    size_t count;
} Index;

typedef bool RowMatch(uint32_t row, const void *key);
typedef uint32_t RowMaker(const void *key);

// Returns the row for which `is_match` holds, or 0.
FAST_PATH uint32_t index_find(const Index *index, uint64_t hash, RowMatch *is_match,
                              const void *key) {
    const IndexTable *table = LOAD_ACQUIRE(index->table);
    for (size_t at = hash >> 32; table != NULL; at++) {
        uint64_t entry = LOAD_ACQUIRE(table->entries[at & table->mask]);
        if (entry == 0 || ((entry ^ hash) >> 32 == 0 && is_match((uint32_t)entry, key))) {
            return (uint32_t)entry;
        }
    }
    return 0;
}

// Makes sure of room for one more row. False if memory ran out.
bool index_make_room(Index *index);
void index_add(Index *index, uint64_t hash, uint32_t row);

// If no row matches, `make` appends one, with the ledger's lock held. 0 if there was no room.
FAST_PATH uint32_t index_find_or_add(Index *index, uint64_t hash, RowMatch *is_match,
                                     RowMaker *make, const void *key) {
    uint32_t row = index_find(index, hash, is_match, key);
    if (row != 0) {
        return row;
    }
    lock_acquire(&ledger_lock);
    row = index_find(index, hash, is_match, key);
    if (row == 0 && index_make_room(index) && (row = make(key)) != 0) {
        index_add(index, hash, row);
    }
    lock_release(&ledger_lock);
    return row;
}

// Frees the memory of a large index, whose rows are then no longer found. It needs no lock.
void index_give_up(const Index *index);
