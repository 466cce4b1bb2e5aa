// The stale pointers that libc keeps, which must not count: os/libc.h, for this process's modules.
#pragma once

#include "scan/live_threads.h"
#include "scan/scanner.h"

// Calls `visit` for what is dead in the stack of each thread that has ended. False if libc's lists
// of threads were not recognised.
bool libc_state_each_dead_stack(const AddressSpace *space, void (*visit)(Range dead, void *context),
                                void *context);

// If the process is in exit, has the scanner skip the pointers that libc is about to drop.
void libc_state_skip_dropped(Scanner *scanner, const Viewpoint *viewpoint, Arena *arena);
