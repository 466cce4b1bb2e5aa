#include "cli/basics/row_index.h"

#include "base/numbers.h"
#include "cli/basics/messages.h"

#define FIRST_CAPACITY 64

struct RowEntry {
    uint64_t key;
    uint32_t row; // 0: vacant
};

static RowEntry *probe(const RowIndex *index, uint64_t key) {
    size_t at = hash_step(hash_step(0, key), 0) >> (64 - floor_log2(index->capacity));
    while (index->entries[at].row != 0 && index->entries[at].key != key) {
        at = (at + 1) & (index->capacity - 1);
    }
    return &index->entries[at];
}

static void enlarge(RowIndex *index) {
    RowIndex old = *index;
    index->capacity = MAX(2 * old.capacity, FIRST_CAPACITY);
    index->entries = must(arena_take(index->arena, index->capacity, sizeof(RowEntry)));
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.entries[i].row != 0) {
            *probe(index, old.entries[i].key) = old.entries[i];
        }
    }
}

uint32_t *row_index_at(RowIndex *index, uint64_t key) {
    if (2 * index->count >= index->capacity) {
        enlarge(index);
    }
    RowEntry *entry = probe(index, key);
    if (entry->row == 0) {
        entry->key = key;
        index->count++;
    }
    return &entry->row;
}
