// What is known about a slot, kept in an array beside its puddle. A block's size is its slot's
// capacity less its slack, except that a large block's is in its puddle.
#pragma once

#include <stdint.h>

#include "base/compiler.h"
#include "base/numbers.h"
#include "base/vocabulary.h"

// In debug mode, from the low bits up: slack 15, flag 1, tally 22, state 3, extended 1, extra 22.
// The extra field holds the allocating thread's serial (17) and the alignment that was asked for
// (5); or the extension, which then has those; or once the block is freed, the site of that.
typedef uint64_t Record;

// In fast mode: 0 if the slot is free, or else the slack plus one, and the flag.
typedef uint16_t __attribute__((may_alias)) FastModeRecord;

#define RECORD_SLACK ((Record)0x7FFF)
#define RECORD_RESERVED ((Record)0x8000) // of a live block: it must not move while it fits
#define RECORD_SPOILED RECORD_RESERVED   // of a freed one: damage to its fill has been reported
#define RECORD_TALLY_SHIFT 16
#define RECORD_STATE_SHIFT 38
#define RECORD_EXTENDED ((Record)1 << 41)
#define RECORD_EXTRA_SHIFT 42
#define RECORD_FIELD_LIMIT ((uint32_t)1 << 22)
#define RECORD_SERIAL_LIMIT ((uint32_t)1 << 17)
#define RECORD_ALIGNMENT_SHIFT 59
#define RECORD_ALIGNMENT ((Record)31 << RECORD_ALIGNMENT_SHIFT)
#define RECORD_TALLY ((Record)(RECORD_FIELD_LIMIT - 1) << RECORD_TALLY_SHIFT)
#define RECORD_STATE ((Record)7 << RECORD_STATE_SHIFT)

// A report can interrupt any thread at any instruction, so a slot says when it is half painted.
typedef enum {
    SLOT_FRESH, // never handed out
    SLOT_BUSY,  // on its way in or out
    SLOT_FREED,
    SLOT_RESIZING, // live, but its walls are being moved
    SLOT_FROM_MALLOC,
    SLOT_FROM_NEW,
    SLOT_FROM_NEW_ARRAY,
} SlotState;

FAST_PATH SlotState record_state(Record record) {
    return (SlotState)((record & RECORD_STATE) >> RECORD_STATE_SHIFT);
}

FAST_PATH bool record_is_live(Record record) {
    return record_state(record) >= SLOT_RESIZING;
}

FAST_PATH uint32_t record_tally(Record record) {
    return (uint32_t)((record & RECORD_TALLY) >> RECORD_TALLY_SHIFT);
}

FAST_PATH uint32_t record_extra(Record record) {
    return (uint32_t)(record >> RECORD_EXTRA_SHIFT);
}

FAST_PATH Record record_of_state(SlotState state) {
    return (Record)state << RECORD_STATE_SHIFT;
}

FAST_PATH Record record_of_extra(uint32_t extra) {
    return (Record)extra << RECORD_EXTRA_SHIFT;
}

// An alignment is rounded up to a power of two, and all from 1 GiB on count as one. 0 is none.
FAST_PATH Record record_of_alignment(size_t alignment) {
    Record code = alignment <= 1 ? alignment : MIN(floor_log2(alignment - 1) + 2, 31);
    return code << RECORD_ALIGNMENT_SHIFT;
}

// For a live block's record that has no extension.
FAST_PATH size_t record_alignment(Record record) {
    return (size_t)1 << (record >> RECORD_ALIGNMENT_SHIFT) >> 1;
}

FAST_PATH Record record_with_extra(Record record, uint32_t extra) {
    return (record & (record_of_extra(1) - 1)) | record_of_extra(extra);
}

FAST_PATH Record record_once_freed(Record record, uint32_t site) {
    return (record & (RECORD_SLACK | RECORD_TALLY)) | record_of_state(SLOT_FREED) |
           record_of_extra(site);
}

// The state of a block that `call` makes, or may release.
FAST_PATH SlotState family_of(Call call) {
    static const uint8_t beyond_malloc[CALL_KINDS] = {
        [CALL_NEW] = 1, [CALL_DELETE] = 1, [CALL_NEW_ARRAY] = 2, [CALL_DELETE_ARRAY] = 2};
    return SLOT_FROM_MALLOC + beyond_malloc[call];
}

// Ordered against the painting on either side of it.
FAST_PATH void record_store(Record *place, Record record) {
    SIGNAL_FENCE();
    STORE_RELAXED(*place, record);
    SIGNAL_FENCE();
}
