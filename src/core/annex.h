// What does not fit in a record, for the few blocks that need it. A block with an annex is always
// freed outside the fast path.
#pragma once

#include "core/block.h"

typedef struct {
    uint64_t born;
    uint32_t weight; // how many blocks its lifetime stands for; 0 if it was not sampled
    uint32_t serial; // displaced from the record. While the annex is spare, the next spare one
    bool is_ignored; // by the leak scan, at the program's request
} Annex;

// Gives a live block's record an annex, unless it has one or memory ran out.
Record annex_attach(Record record);

// The record as it was without its annex.
Record annex_detach(Record record);

// NULL if the record has none.
Annex *annex_of(Record record);

// Makes the leak scan treat a live block as a root.
void annex_ignore(Block block);

FAST_PATH bool annex_is_ignored(Record record) {
    return (record & RECORD_ANNEXED) != 0 && annex_of(record)->is_ignored;
}

void annexes_each_lock(LockAction *action);
