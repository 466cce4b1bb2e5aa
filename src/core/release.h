// Release in full: any block, mode and misuse. core/fast_mode.h and core/debug_mode.h take the
// common cases first. Each step is also one of realloc's.
#pragma once

#include "core/block.h"
#include "core/stacks.h"

// `pointer` is not NULL.
void release_block(void *pointer, Call call, Caller caller);

// The same for a thread that has a Thread of its own, and knows the call's site.
void release_block_at(void *pointer, Call call, uint32_t site);

static inline uint32_t release_site(Thread *thread, Caller caller) {
    return is_checking() ? stacks_release_site(thread, caller) : 0;
}

// Finds the live block that starts at `pointer`, or reports the error.
bool release_find(Thread *thread, const void *pointer, Block *block);

// Reports a mismatched call and damaged walls. Neither stops the release.
void release_check(Thread *thread, Block block);

// The tally in which this thread counts the release of a block without an extension. Counts a
// remote free if the block is another thread's.
Tally *release_own_tally(Thread *thread, Record record);

void release_count(Thread *thread, Block block);

// Fills the block and sends it on its way to reuse.
void release_dispose(Thread *thread, Block block, uint32_t site);

// Empties a thread's quarantine into its cache.
void release_quarantine(Thread *thread);
