// Blocks that lie against an inaccessible page, and are inaccessible themselves for a while once
// freed. Each is a large block, whatever its size.
#pragma once

#include <ucontext.h>

#include "core/block.h"
#include "core/thread.h"

void guard_start(void);

// NULL if the block must make do with walls. `alignment` is the least that the caller asked for, if
// it asked.
Puddle *guard_place(Thread *thread, size_t size, size_t alignment);

// Takes a block whose record says that it is freed.
void guard_retire(Puddle *puddle);

// Gives up the freed blocks.
void guard_release_all(void);

// If a guard page caused this fault, logs the error and returns true.
bool guard_explain_fault(uintptr_t address, const ucontext_t *context);

void guard_each_lock(LockAction *action);
