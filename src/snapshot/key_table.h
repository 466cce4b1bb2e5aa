// A hash table of fixed size, from 64-bit keys to row numbers.
#pragma once

#include <stdint.h>

#include "os/arena.h"

typedef struct {
    uint64_t key;
    uint32_t row; // 0: vacant
} KeyEntry;

typedef struct {
    KeyEntry *entries; // NULL if memory ran out
    size_t capacity;
} KeyTable;

// The caller must store no more than `most` rows, which leaves the table half empty.
KeyTable key_table_open(Arena *arena, size_t most);

// The row filed under `key`. It is 0 for a new key, and the caller may then store one that is not.
uint32_t *key_table_at(KeyTable table, uint64_t key);
