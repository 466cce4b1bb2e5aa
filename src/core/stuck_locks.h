// A program may map memory where some lock of Puddle's will not be released: in a signal handler
// that has interrupted the holder, or in a collector that has suspended it. Such a call asks here
// before it takes any lock that malloc uses.
#pragma once

#include "os/lock.h"

typedef void LockList(LockAction *action);

// Waits a short while for each lock of the list to be free, and leaves it so. True if one stays
// held, or if any lock did at this thread's last few calls and is held still.
bool locks_are_stuck(LockList *each_lock);
