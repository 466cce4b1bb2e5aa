// The heap under mlockall, where the limit on locked memory is the program's to spend. Puddle's
// mappings are then made unlocked, and each puddle is locked only as far as its slots were used.
#pragma once

#include "heap/puddle.h"

// How many bytes of the heap may be locked now.
typedef size_t LockingAllowance(void);

typedef struct {
    LockingAllowance *allowance;
    bool current;  // the puddles that exist
    bool future;   // and those to come
    bool on_fault; // pages are not brought in by being locked
} LockingPolicy;

// The caller holds every lock of the heap.
void locking_start(LockingPolicy policy);

// After munlockall, which has unlocked everything.
void locking_forget(void);

bool locking_has_started(void);

// Whether some of the program's blocks were left unlocked.
bool locking_fell_short(void);

// Locks a puddle as far as its slots are carved, if the program has asked for that.
void locking_cover(Puddle *puddle);

// Unlocks a puddle. Call it before the puddle's extent is given back, moved or emptied.
void locking_uncover(Puddle *puddle);
