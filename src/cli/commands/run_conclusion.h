// What `puddle run` does once the program has ended: it accounts for every process, names the
// frames of the log, and shows one screen.
#pragma once

#include <sys/types.h>

#include "cli/commands/run_flags.h"
#include "cli/launch/inspect.h"

typedef struct {
    RunRequest request;
    Arena *arena;
    const char *folder;
    Inspection inspection;
    uint64_t started_at;
    pid_t pid;
    int status; // as wait gives it
} Run;

// Returns true if the run has findings, or if nothing of it was measured.
bool run_conclude(Run *run);
