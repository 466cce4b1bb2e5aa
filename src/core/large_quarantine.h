// The quarantine for large blocks, shared by all threads. A freed one keeps its address and its
// record for a while, so that a second free or a late write is told from a use of another block.
#pragma once

#include "heap/puddle.h"

// Takes a block whose record says that it is freed.
void large_quarantine_add(Puddle *puddle);

void large_quarantine_release_all(void);

// Checks its fill and lets it go, without holding it.
void large_quarantine_destroy(Puddle *puddle);

void large_quarantine_each_lock(LockAction *action);
