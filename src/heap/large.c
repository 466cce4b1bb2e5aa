#include "heap/large.h"

#include "base/numbers.h"
#include "heap/hash.h"
#include "os/signals.h"

// No address space is this large, and refusing here keeps the arithmetic below from overflowing.
#define LARGEST_REQUEST ((size_t)1 << 56)

static void lay_out(Puddle *puddle, size_t lead) {
    puddle->slots = puddle->extent.base + lead;
    puddle->large.front = lead;
    puddle->large.room = puddle->extent.size - lead;
}

Puddle *large_create(LargeLayout layout, bool *is_dirty) {
    if (layout.room > LARGEST_REQUEST || layout.alignment > LARGEST_REQUEST) {
        return NULL;
    }
    size_t lead = layout.alignment > GRANULE ? GRANULE : round_up(layout.front, layout.alignment);
    ExtentRequest request = {round_up(lead + MAX(layout.room, 1), GRANULE), EXTENT_FOR_LARGE,
                             layout.alignment};
    Puddle *puddle = puddle_descriptor_take();
    if (puddle == NULL) {
        return NULL;
    }
    if (extent_take(&puddle->extent, request, is_dirty)) {
        lay_out(puddle, lead);
        puddle->slot_count = 1;
        puddle->records = &puddle->large.record;
        puddle->reach = &puddle->large.reach;
        if (hash_publish(puddle)) {
            return puddle;
        }
        extent_give_back(puddle->extent, *is_dirty);
    }
    puddle_descriptor_give_back(puddle);
    return NULL;
}

void large_destroy(Puddle *puddle) {
    hash_withdraw(puddle);
    extent_give_back(puddle->extent, !puddle->large.is_hollow);
    puddle_descriptor_give_back(puddle);
}

bool large_resize(Puddle *puddle, size_t room, bool may_move) {
    if (room > LARGEST_REQUEST) {
        return false;
    }
    size_t lead = (size_t)(puddle->slots - puddle->extent.base);
    size_t size = round_up(lead + MAX(room, 1), GRANULE);
    if (size == puddle->extent.size) {
        return true;
    }
    // While the block is out of the hash, a leak scan would miss all that it points to.
    SignalSet before = signals_block_all();
    hash_withdraw(puddle);
    bool is_resized =
        extent_resize(&puddle->extent, size) ||
        (may_move && puddle->extent.basin == NULL && extent_remap(&puddle->extent, size));
    lay_out(puddle, lead);
    // This fails only if the hash must double and cannot. The contents have moved by now, so the
    // block is handed out all the same, and its free will be refused.
    hash_publish(puddle);
    signals_restore(before);
    return is_resized;
}

void large_hollow(Puddle *puddle, bool keeps_pages) {
    puddle->large.is_hollow =
        puddle->extent.basin == NULL && extent_hollow(puddle->extent, keeps_pages);
}
