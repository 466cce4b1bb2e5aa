// Runs reporting work, one piece at a time, from anywhere: a signal handler, a tiny stack, the
// middle of malloc, a process that is out of memory or descriptors. The work gets a stack and
// memory that were set aside, runs with signals blocked, and must take no lock.
#pragma once

#include "os/arena.h"

typedef struct {
    Arena *arena; // released when the work returns
    int thread;   // the id of the thread that asked
} Reporter;

// Puts a guard page at the end of the stack.
void reporter_start(void);

// Removes the guard page, which leaves a process at vm.max_map_count two mappings for its report.
bool reporter_give_up_mappings(void);

// False, with nothing done, if this thread is already reporting.
bool reporter_run(void (*work)(const Reporter *reporter, void *context), void *context);
