// A slot or a large block, and what its record says in either mode. Nothing here reads the block.
#pragma once

#include "core/policy.h"
#include "core/record.h"
#include "heap/hash.h"
#include "heap/pool.h"
#include "ledger/tallies.h"

typedef struct {
    Puddle *puddle;
    char *start;
    void *record;
} Block;

// A block, with what the steps of a call need to know about it. A quick instance knows from the way
// that it found the block that `is_large` is false, and may not know the puddle.
typedef struct {
    Block at;
    Record record; // as it was found
    size_t size;
    size_t capacity; // of a slot
    bool is_large;
} SizedBlock;

FAST_PATH void *record_place(Policy policy, const Puddle *puddle, size_t index) {
    return (char *)puddle->records +
           index * (policy.has_sites ? sizeof(Record) : sizeof(FastModeRecord));
}

// A fast mode's record reads as if it were debug mode's, without a tally or a family.
FAST_PATH Record record_read(Policy policy, const void *place) {
    if (policy.has_sites) {
        return LOAD_RELAXED(*(const Record *)place);
    }
    Record brief = LOAD_RELAXED(*(const FastModeRecord *)place);
    return brief != 0 ? (brief - 1) | record_of_state(SLOT_FROM_MALLOC)
                      : record_of_state(SLOT_FREED);
}

FAST_PATH void record_write(Policy policy, void *place, Record record, bool is_live) {
    if (policy.has_sites) {
        record_store(place, record);
    } else {
        STORE_RELAXED(*(FastModeRecord *)place, is_live ? (FastModeRecord)(record + 1) : 0);
    }
}

FAST_PATH Block block_at(Puddle *puddle, size_t index) {
    return (Block){puddle, puddle_block(puddle, index),
                   record_place(active_policy(), puddle, index)};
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

FAST_PATH Record block_record(Block block) {
    return record_read(active_policy(), block.record);
}

FAST_PATH void block_set_record(Block block, Record record) {
    record_write(active_policy(), block.record, record, record_is_live(record));
}

// Bytes from its start that the block could grow over.
FAST_PATH size_t block_capacity(Block block) {
    return block_is_large(block) ? block.puddle->large.room : block.puddle->capacity;
}

FAST_PATH size_t block_size(Block block, Record record) {
    return block_is_large(block) ? block.puddle->large.size
                                 : block.puddle->capacity - (record & RECORD_SLACK);
}

FAST_PATH SizedBlock block_sized(Block block, Record record, size_t size) {
    return (SizedBlock){block, record, size, block.puddle->capacity, block_is_large(block)};
}

// The ledger's site that allocated the block, or 0.
FAST_PATH uint32_t record_site(Record record) {
    return record_tally(record) != 0 ? tally_at(record_tally(record))->site : 0;
}

// True if a forking parent allocated the block, and so answers for it.
FAST_PATH bool record_is_inherited(Record record) {
    return tally_is_inherited(record_tally(record));
}

static inline bool live_block_containing(uintptr_t address, Block *block) {
    return block_containing(address, NULL, block) && record_is_live(block_record(*block));
}
