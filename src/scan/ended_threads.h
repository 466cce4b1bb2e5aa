// The stacks of threads that have ended. libc keeps them mapped for reuse, stale pointers and all.
#pragma once

#include "os/mappings.h"

// Called by a thread as it ends.
void ended_threads_note(int id);

// Calls `visit` for what is dead in each such stack. A thread that is still on its way out is among
// them.
void ended_threads_each(const AddressSpace *space, void (*visit)(Range dead, void *context),
                        void *context);

// True if the mapping lies just above a guard, as the stacks that libc makes do.
bool mapping_is_guarded_stack(const AddressSpace *space, const Mapping *mapping);
