// A thread's quarantine: freed slots wait here before they can be used again, so that a late write
// lands on the freed fill and a second free finds the slot still free. Small slots are held by
// count and the others by bytes, so that big frees never flush out the small ones.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"
#include "os/own_memory.h"

#define QUARANTINE_SMALL_STRIDE 1152 // takes requests of 1 KiB

typedef struct {
    char *block; // NULL: none
    void *record;
    uint32_t bin;
    uint32_t stride;
} Quarantined;

typedef struct {
    Quarantined *next; // the oldest, whose place the newest takes
    Quarantined *first;
    Quarantined *past;
} QuarantineRing;

typedef struct {
    QuarantineRing small;
    QuarantineRing medium;
    Quarantined *oldest_medium;
    size_t medium_bytes;
    size_t medium_budget;
} Quarantine;

// `budget` is the `quarantine` option. False if memory ran out.
bool quarantine_init(Quarantine *quarantine, size_t budget);

// Holds a slot of at most QUARANTINE_SMALL_STRIDE, and returns the one that it displaces.
FAST_PATH Quarantined quarantine_swap_small(Quarantine *quarantine, Quarantined newest) {
    QuarantineRing *ring = &quarantine->small;
    Quarantined *place = ring->next;
    Quarantined oldest = *place;
    *place++ = newest;
    ring->next = place != ring->past ? place : ring->first;
    return oldest;
}

// Holds a slot of any size, and calls `release` for those that must leave.
void quarantine_hold(Quarantine *quarantine, Quarantined newest,
                     void (*release)(Quarantined held, void *context), void *context);

void quarantine_drain(Quarantine *quarantine, void (*release)(Quarantined held, void *context),
                      void *context);

// The footprint of what is held now.
size_t quarantine_bytes(const Quarantine *quarantine);
