// The allocator as a whole: starting it, forking it, and the calls that are neither allocation nor
// release. The options and the ledger must have been started first.
#pragma once

#include "core/thread.h"

// False if memory ran out.
bool core_start(void);

// Every lock, in the order in which they are taken.
void core_each_lock(LockAction *action);

// In a fork child, once the locks are released. An heir carries on its parent's counts, and answers
// for its blocks.
void core_note_fork(bool is_heir);

// Empties the quarantines and caches that this thread may touch.
void core_reclaim(Thread *thread);

// Returns free memory to the system, but for the quarantines. True if there was any.
bool core_trim(void);

// The size that was asked for; 0, with an error, if there is no such block.
size_t core_usable_size(const void *pointer);

// Makes the block that `pointer` points into a root. False if there is none.
bool core_ignore(const void *pointer);

// The program is changing the protection of the page at `address`.
void core_note_protection(const void *address);
