#include "scan/sweep.h"

#include "core/painting.h"
#include "scan/unwritten.h"

// What a check reads. That leaves out a guard page.
static Range checked_range(Puddle *puddle) {
    Block block = block_at(puddle, 0);
    if (block_is_guarded(block)) {
        return (Range){front_wall_of_large(block).start,
                       rear_wall_of(block, puddle->large.size).end};
    }
    uintptr_t base = (uintptr_t)puddle->extent.base;
    return (Range){base, base + puddle->extent.size};
}

static bool is_readable(const AddressSpace *space, Range range) {
    if (space->list != NULL) {
        return address_space_can_read(space, range);
    }
    for (uintptr_t page = round_down(range.start, page_size()); page < range.end;
         page += page_size()) {
        if (!pages_readable(page)) {
            return false;
        }
    }
    return true;
}

size_t sweep_heap(const AddressSpace *space, SweepScope scope, const Inspection *inspection) {
    bool skips_unwritten = scope == SWEEP_OWN_DAMAGE && unwritten_begin(space);
    size_t skipped = 0;
    size_t cursor = 0;
    for (Puddle *puddle; (puddle = puddles_next(&cursor)) != NULL;) {
        Block first = block_at(puddle, 0);
        if (block_is_guarded(first) && !record_is_live(block_record(first))) {
            continue;
        }
        if (skips_unwritten && unwritten_includes(space, puddle)) {
            continue;
        }
        if (is_readable(space, checked_range(puddle))) {
            damage_inspect_puddle(puddle, inspection);
        } else {
            skipped++;
        }
    }
    return skipped;
}
