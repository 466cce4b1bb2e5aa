// Release in full: any block, mode and misuse. core/plain.h and core/checked.h take the common
// cases first. Each step is also one of realloc's.
#pragma once

#include "core/block.h"
#include "core/thread.h"

// `pointer` is not NULL.
void release_block(void *pointer, Call call, Caller caller);

// Finds the live block that starts at `pointer`, or reports the error.
bool release_find(Thread *thread, const void *pointer, Block *block);

// Reports a mismatched call and damaged walls. Neither stops the release.
void release_check(Thread *thread, Block block);

void release_count(Thread *thread, Block block);

// Fills the block and sends it on its way to reuse.
void release_dispose(Thread *thread, Block block, Caller caller);

// Empties a thread's quarantine into its cache.
void release_quarantine(Thread *thread);
