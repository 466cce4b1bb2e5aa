#include "cli/basics/row_index.h"

#include "base/numbers.h"
#include "cli/basics/messages.h"

#define FIRST_LIMIT 32

static void enlarge(RowIndex *index) {
    KeyTable old = index->table;
    index->table = key_table_open(index->arena, MAX(old.capacity, FIRST_LIMIT));
    must(index->table.entries);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.entries[i].row != 0) {
            *key_table_at(index->table, old.entries[i].key) = old.entries[i].row;
        }
    }
}

uint32_t *row_index_at(RowIndex *index, uint64_t key) {
    if (2 * index->count >= index->table.capacity) {
        enlarge(index);
    }
    uint32_t *row = key_table_at(index->table, key);
    index->count += *row == 0;
    return row;
}
