// A slot or a large block, and what its record says in either mode. Nothing here reads the block.
#pragma once

#include "core/record.h"
#include "heap/hash.h"
#include "heap/pool.h"
#include "ledger/counts.h"
#include "options/active.h"

typedef struct {
    Puddle *puddle;
    char *start;
    void *record;
} Block;

FAST_PATH bool is_checking(void) {
    return active_options.mode == MODE_DEBUG;
}

FAST_PATH Block block_at(Puddle *puddle, size_t index) {
    size_t record_size = is_checking() ? sizeof(Record) : sizeof(FastModeRecord);
    return (Block){puddle, puddle_block(puddle, index),
                   (char *)puddle->records + index * record_size};
}

// How many of a puddle's slots have ever left it.
FAST_PATH size_t puddle_used_count(const Puddle *puddle) {
    return puddle->pool != NULL ? LOAD_ACQUIRE(puddle->carved) : 1;
}

// The slot that `address` lies in, whatever its state.
FAST_PATH bool block_containing(uintptr_t address, uint64_t *second_probes, Block *block) {
    size_t index;
    Puddle *puddle = hash_first_probe((const void *)address);
    if (UNLIKELY(puddle == NULL || !puddle_slot_containing(puddle, address, &index))) {
        puddle = hash_find(address, second_probes);
        if (puddle == NULL || !puddle_slot_containing(puddle, address, &index)) {
            return false;
        }
    }
    *block = block_at(puddle, index);
    return true;
}

FAST_PATH bool block_is_large(Block block) {
    return block.puddle->pool == NULL;
}

FAST_PATH bool block_is_guarded(Block block) {
    return block_is_large(block) && block.puddle->large.is_guarded;
}

// In fast mode, as if it were debug mode's, without a tally or a family.
FAST_PATH Record block_record(Block block) {
    if (is_checking()) {
        return LOAD_RELAXED(*(Record *)block.record);
    }
    Record plain = LOAD_RELAXED(*(FastModeRecord *)block.record);
    return plain != 0 ? (plain - 1) | record_of_state(SLOT_FROM_MALLOC)
                      : record_of_state(SLOT_FREED);
}

FAST_PATH void block_set_record(Block block, Record record) {
    if (is_checking()) {
        record_store(block.record, record);
    } else {
        STORE_RELAXED(*(FastModeRecord *)block.record,
                      record_is_live(record) ? (FastModeRecord)(record + 1) : 0);
    }
}

// Bytes from its start that the block could grow over.
FAST_PATH size_t block_capacity(Block block) {
    return block_is_large(block) ? block.puddle->large.room : block.puddle->capacity;
}

FAST_PATH size_t block_size(Block block, Record record) {
    return block_is_large(block) ? block.puddle->large.size
                                 : block.puddle->capacity - (record & RECORD_SLACK);
}

// Returns the slack that its record must have.
FAST_PATH Record block_note_size(Block block, size_t size) {
    if (block_is_large(block)) {
        block.puddle->large.size = size;
        return 0;
    }
    return block.puddle->capacity - size;
}

// The ledger's site that allocated the block, or 0.
FAST_PATH uint32_t record_site(Record record) {
    return record_tally(record) != 0 ? tally_at(record_tally(record))->site : 0;
}

// True if a forking parent allocated the block, and so answers for it.
FAST_PATH bool record_is_inherited(Record record) {
    return tally_is_inherited(record_tally(record));
}
