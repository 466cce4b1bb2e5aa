// Snapshots of a process that is running under `puddle run`, taken from outside it.
#pragma once

#include <sys/types.h>

#include "snapshot/snapshot.h"

// Reads a pid from the command line. That of a `puddle run` stands for the program that it runs.
// Dies, saying why, unless the process keeps a ledger that this user may read.
pid_t live_choose(const char *argument);

// Reads the ledger, which the process does not notice. NULL if it no longer keeps one.
Snapshot *live_read(Arena *arena, pid_t pid);

// Asks the process for a leak scan and a wall check, and waits up to `patience` nanoseconds. Dies,
// saying why, if there is no answer.
Snapshot *live_scan(Arena *arena, pid_t pid, uint64_t patience);
