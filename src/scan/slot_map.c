#include "scan/slot_map.h"

#include "core/block.h"
#include "scan/reach.h"

static char letter_for(Puddle *puddle, size_t index, bool shows_leaks) {
    static const char by_kind[LEAK_KINDS] = {SLOT_MAP_LOST, SLOT_MAP_INDIRECT, SLOT_MAP_POSSIBLE,
                                             SLOT_MAP_LIVE};
    if (index >= puddle->carved) {
        return SLOT_MAP_UNUSED;
    }
    if (record_is_live(block_record(block_at(puddle, index)))) {
        return by_kind[shows_leaks ? reach_leak_kind(puddle->reach[index]) : LEAK_REACHABLE];
    }
    return (char)(puddle_slot_is_in_pool(puddle, index) ? SLOT_MAP_FREE : SLOT_MAP_HELD);
}

void slot_map_add(Snapshot *snapshot, Puddle *puddle, uint32_t pool, bool shows_leaks) {
    char *letters = snapshot_add_text(snapshot, puddle->slot_count + 1);
    SnapshotPuddle *row = letters != NULL ? snapshot_add_puddles(snapshot, 1) : NULL;
    if (row == NULL) {
        return;
    }
    for (size_t index = 0; index < puddle->slot_count; index++) {
        letters[index] = letter_for(puddle, index, shows_leaks);
    }
    *row =
        (SnapshotPuddle){(uintptr_t)puddle->slots, pool, (TextId)(letters - snapshot->text.rows)};
}
