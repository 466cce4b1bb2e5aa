// What does not fit in a record, for the few blocks that need it. A block with an extension is
// always freed outside the fast path.
#pragma once

#include "core/block.h"

typedef struct {
    uint64_t born;
    uint32_t *release_count; // to be advanced when the block is released; or NULL
    uint32_t weight;         // how many blocks its lifetime stands for; 0 if it was not sampled
    uint32_t serial;  // displaced from the record. While the extension is spare, the next spare one
    bool is_ignored;  // by the leak scan, at the program's request
    bool holds_items; // so core/items.h must hear of its release
} RecordExtension;

// Gives a live block's record an extension, unless it has one or memory ran out.
Record extension_attach(Record record);

// The record as it was without its extension.
Record extension_detach(Record record);

// NULL if the record has none.
RecordExtension *extension_of(Record record);

// Makes the leak scan treat a live block as a root.
void extension_ignore(Block block);

FAST_PATH bool extension_is_ignored(Record record) {
    return (record & RECORD_EXTENDED) != 0 && extension_of(record)->is_ignored;
}

FAST_PATH bool extension_holds_items(Record record) {
    return (record & RECORD_EXTENDED) != 0 && extension_of(record)->holds_items;
}

void extensions_each_lock(LockAction *action);
