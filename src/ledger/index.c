#include "ledger/index.h"

#include "base/numbers.h"
#include "os/own_memory.h"

#define FIRST_LENGTH 64

static void place(const IndexTable *table, uint64_t entry) {
    size_t at = entry >> 32;
    while (table->entries[at & table->mask] != 0) {
        at++;
    }
    STORE_RELEASE(table->entries[at & table->mask], entry);
}

static void discard(const IndexTable *table) {
    if (table != NULL) {
        pages_discard(table->entries, table->mask + 1, sizeof *table->entries);
    }
}

// An outgrown table is never reused, because a reader may still be in it. Emptied, it is harmless.
bool index_make_room(Index *index) {
    const IndexTable *old = index->table;
    if (old != NULL && index->count < old->mask / 4 * 3) {
        return true;
    }
    size_t length = old != NULL ? 2 * (old->mask + 1) : FIRST_LENGTH;
    IndexTable *table = own_allocate(sizeof *table);
    uint64_t *entries = table != NULL ? own_allocate(length * sizeof *entries) : NULL;
    if (entries == NULL) {
        own_release(table, sizeof *table);
        return false;
    }
    *table = (IndexTable){length - 1, entries};
    for (size_t at = 0; old != NULL && at <= old->mask; at++) {
        if (old->entries[at] != 0) {
            place(table, old->entries[at]);
        }
    }
    STORE_RELEASE(index->table, table);
    discard(old);
    return true;
}

void index_add(Index *index, uint64_t hash, uint32_t row) {
    place(index->table, (hash >> 32 << 32) | row);
    index->count++;
}

void index_give_up(const Index *index) {
    discard(LOAD_ACQUIRE(index->table));
}
