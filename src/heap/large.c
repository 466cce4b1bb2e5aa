#include "heap/large.h"

#include "base/numbers.h"
#include "heap/hash.h"
#include "heap/locking.h"
#include "heap/purge.h"
#include "heap/retention.h"
#include "os/signals.h"

// No address space is this large, and refusing here keeps the arithmetic below from overflowing.
#define LARGEST_REQUEST ((size_t)1 << 56)

#define BEYOND_CACHES (64 * MIB)

// These count the blocks that are mappings of their own, now and at their peak.
static Amount mappings;
static Amount most_mappings;
static uint64_t hollow_bytes; // of `mappings`: they wait in quarantine without pages

static void raise_to(uint64_t *most, uint64_t figure) {
    if (figure > LOAD_RELAXED(*most)) {
        STORE_RELAXED(*most, figure);
    }
}

static void count_mapping(const Puddle *puddle, int sign) {
    if (puddle->extent.basin == NULL) {
        uint64_t factor = (uint64_t)sign;
        raise_to(&most_mappings.blocks, ATOMIC_ADD(mappings.blocks, factor));
        raise_to(&most_mappings.bytes, ATOMIC_ADD(mappings.bytes, factor * puddle->extent.size));
    }
}

Amount large_most_mappings(void) {
    return (Amount){LOAD_RELAXED(most_mappings.bytes), LOAD_RELAXED(most_mappings.blocks)};
}

bool large_is_cold(const Puddle *puddle) {
    return puddle->extent.basin == NULL &&
           LOAD_RELAXED(mappings.bytes) > LOAD_RELAXED(hollow_bytes) + BEYOND_CACHES;
}

static void lay_out(Puddle *puddle, size_t lead) {
    puddle->slots = puddle->extent.base + lead;
    puddle->large.front = lead;
    puddle->large.room = puddle->extent.size - lead;
}

Puddle *large_create(LargeLayout layout, bool *is_dirty) {
    if (layout.room > LARGEST_REQUEST || layout.alignment > LARGEST_REQUEST) {
        return NULL;
    }
    purge_if_heap_has_grown();
    size_t lead = layout.alignment > GRANULE ? GRANULE : round_up(layout.front, layout.alignment);
    ExtentRequest request = {round_up(lead + MAX(layout.room, 1), GRANULE), EXTENT_SPARSE,
                             layout.alignment, layout.may_have_surplus};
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
            count_mapping(puddle, 1);
            locking_cover(puddle);
            return puddle;
        }
        extent_give_back(puddle->extent, *is_dirty);
    }
    puddle_descriptor_give_back(puddle);
    return NULL;
}

void large_destroy(Puddle *puddle) {
    hash_withdraw(puddle);
    locking_uncover(puddle);
    count_mapping(puddle, -1);
    if (puddle->large.is_hollow) {
        ATOMIC_ADD(hollow_bytes, -puddle->extent.size);
    }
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
    locking_uncover(puddle);
    count_mapping(puddle, -1);
    size_t old_size = puddle->extent.size;
    bool is_resized =
        extent_resize(&puddle->extent, size) ||
        (may_move && puddle->extent.basin == NULL && extent_remap(&puddle->extent, size));
    extents_note_fresh(puddle->extent.size - MIN(old_size, puddle->extent.size));
    lay_out(puddle, lead);
    count_mapping(puddle, 1);
    locking_cover(puddle);
    hash_publish_again(puddle);
    signals_restore(before);
    return is_resized;
}

void large_hollow(Puddle *puddle, bool keeps_pages) {
    locking_uncover(puddle);
    puddle->large.is_hollow =
        puddle->extent.basin == NULL && extent_hollow(&puddle->extent, keeps_pages);
    if (puddle->large.is_hollow) {
        ATOMIC_ADD(hollow_bytes, puddle->extent.size);
    }
}

size_t large_affordable_room(size_t needed, size_t wanted) {
    size_t spare = wanted - MIN(needed, wanted);
    size_t affordable = spare > GRANULE ? pages_limit() / KEPT_OF_LIMIT_ONE_IN : spare;
    return needed + MIN(spare, affordable);
}
