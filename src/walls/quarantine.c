#include "walls/quarantine.h"

#include "base/numbers.h"

// Bigger slots get a share of the budget that keeps them in the processor's cache.
#define MEDIUM_SHARE 4

static bool make_ring(QuarantineRing *ring, size_t length) {
    Quarantined *first = own_allocate(length * sizeof *first);
    *ring = (QuarantineRing){first, first, first + length};
    return first != NULL;
}

bool quarantine_init(Quarantine *quarantine, size_t budget) {
    *quarantine = (Quarantine){.medium_budget = budget / MEDIUM_SHARE};
    // With the slot that is just arriving, and one free place to tell full from empty.
    size_t medium_length = quarantine->medium_budget / QUARANTINE_SMALL_STRIDE + 2;
    bool is_made = make_ring(&quarantine->small, MAX(budget / KIB, 1)) &&
                   make_ring(&quarantine->medium, medium_length);
    quarantine->oldest_medium = quarantine->medium.first;
    return is_made;
}

static Quarantined *after(const QuarantineRing *ring, Quarantined *place) {
    return place + 1 != ring->past ? place + 1 : ring->first;
}

static void release_medium(Quarantine *quarantine, size_t budget,
                           void (*release)(Quarantined held, void *context), void *context) {
    while (quarantine->medium_bytes > budget) {
        Quarantined oldest = *quarantine->oldest_medium;
        quarantine->oldest_medium = after(&quarantine->medium, quarantine->oldest_medium);
        quarantine->medium_bytes -= oldest.stride;
        release(oldest, context);
    }
}

void quarantine_hold(Quarantine *quarantine, Quarantined newest,
                     void (*release)(Quarantined held, void *context), void *context) {
    if (newest.stride <= QUARANTINE_SMALL_STRIDE) {
        Quarantined oldest = quarantine_swap_small(quarantine, newest);
        if (oldest.block != NULL) {
            release(oldest, context);
        }
        return;
    }
    *quarantine->medium.next = newest;
    quarantine->medium.next = after(&quarantine->medium, quarantine->medium.next);
    quarantine->medium_bytes += newest.stride;
    release_medium(quarantine, quarantine->medium_budget, release, context);
}

void quarantine_drain(Quarantine *quarantine, void (*release)(Quarantined held, void *context),
                      void *context) {
    for (Quarantined *place = quarantine->small.first; place != quarantine->small.past; place++) {
        Quarantined held = *place;
        if (held.block != NULL) {
            *place = (Quarantined){0};
            release(held, context);
        }
    }
    release_medium(quarantine, 0, release, context);
}

size_t quarantine_bytes(const Quarantine *quarantine) {
    size_t bytes = quarantine->medium_bytes;
    for (const Quarantined *place = quarantine->small.first; place != quarantine->small.past;
         place++) {
        bytes += place->stride;
    }
    return bytes;
}
