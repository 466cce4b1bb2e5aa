// A key table that grows as it fills, for finding a row of a table again.
#pragma once

#include <stdint.h>

#include "snapshot/key_table.h"

// Ready for use once `arena` is set.
typedef struct {
    Arena *arena;
    KeyTable table;
    size_t count;
} RowIndex;

// The row filed under `key`. It is 0 for a new key, and the caller then stores one that is not. The
// pointer is good until the next call. Where keys are hashes and the row proves to be another's,
// ask again with key + 1.
uint32_t *row_index_at(RowIndex *index, uint64_t key);
