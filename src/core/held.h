// The quarantine for large blocks, shared by all threads. A freed one keeps its address and its
// record for a while, so that a second free or a late write is told from a use of another block.
#pragma once

#include "heap/puddle.h"

// Takes a block whose record says that it is freed.
void held_add(Puddle *puddle);

void held_release_all(void);

// Checks its fill and lets it go, without holding it.
void held_destroy(Puddle *puddle);

void held_each_lock(LockAction *action);
