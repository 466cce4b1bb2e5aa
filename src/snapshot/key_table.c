#include "snapshot/key_table.h"

#include "base/numbers.h"

KeyTable key_table_open(Arena *arena, size_t most) {
    return (KeyTable){arena_take(arena, 2 * most, sizeof(KeyEntry)), 2 * most};
}

uint32_t *key_table_at(KeyTable table, uint64_t key) {
    // The hash's high half, as a fraction of the capacity.
    size_t at = (hash_step(hash_step(0, key), 0) >> 32) * table.capacity >> 32;
    while (table.entries[at].row != 0 && table.entries[at].key != key) {
        at = at + 1 < table.capacity ? at + 1 : 0;
    }
    table.entries[at].key = key;
    return &table.entries[at].row;
}
