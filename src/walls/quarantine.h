// Freed slots wait in quarantine before they can be used again, so that a late write lands on the
// freed fill and a second free finds the slot still free. Small slots are held by count and the
// others by bytes, so that big frees never flush out the small ones.
//
// The process has a fixed number of lanes, each a queue with the whole budget, and threads beyond
// that number share them. A thread itself holds only one batch of small slots, which it exchanges
// for its lane's oldest when it is full. So the cost does not grow with the threads, and what an
// idle thread has freed is pushed out by the others.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"
#include "os/own_memory.h"

#define QUARANTINE_SMALL_STRIDE 1152 // takes requests of 1 KiB
#define QUARANTINE_LANES 16
#define QUARANTINE_BATCH 64

typedef struct {
    char *block; // NULL: none
    void *record;
    uint32_t bin;
    uint32_t stride;
} Quarantined;

typedef struct QuarantineBatch QuarantineBatch;
typedef struct QuarantineLane QuarantineLane;

// A thread's part.
typedef struct {
    Quarantined *next; // the oldest in the batch, whose place the newest takes
    Quarantined *past;
    QuarantineBatch *batch;
    QuarantineLane *lane;
} Quarantine;

// Takes a slot that leaves. It is called with no lock held.
typedef void QuarantineExit(Quarantined held, void *context);

// `budget` is the `quarantine` option.
void quarantine_start(size_t budget);

// Threads are numbered in the order of their arrival. False if memory ran out.
bool quarantine_join(Quarantine *quarantine, unsigned thread_number);

// Holds a slot of at most QUARANTINE_SMALL_STRIDE, and returns the one that it displaces. Before
// the next, the batch may need to be exchanged.
FAST_PATH Quarantined quarantine_swap(Quarantine *quarantine, Quarantined newest) {
    Quarantined *place = quarantine->next++;
    Quarantined oldest = *place;
    *place = newest;
    return oldest;
}

FAST_PATH bool quarantine_needs_exchange(const Quarantine *quarantine) {
    return quarantine->next >= quarantine->past;
}

void quarantine_exchange(Quarantine *quarantine);

// Holds a slot of more than QUARANTINE_SMALL_STRIDE.
void quarantine_hold_by_bytes(Quarantine *quarantine, Quarantined newest, QuarantineExit *leave,
                              void *context);

// Empties the thread's batch.
void quarantine_drain(Quarantine *quarantine, QuarantineExit *leave, void *context);

// Empties the thread's batch and every lane.
void quarantine_drain_lanes(Quarantine *quarantine, QuarantineExit *leave, void *context);

// The footprint of what the thread's batch holds, and of what the lanes hold. They take no lock.
size_t quarantine_bytes(const Quarantine *quarantine);
size_t quarantine_lane_bytes(void);

void quarantine_each_lock(LockAction *action);
