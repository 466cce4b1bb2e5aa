// Prepares a run, starts its program, and stands in for the program while it lasts.
#pragma once

#include <sys/types.h>

#include "cli/collect/collector.h"
#include "cli/commands/run_flags.h"
#include "cli/launch/inspect.h"

// As env(1) has them, to be told from the program's own.
enum { STATUS_RUN_FAILED = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

typedef struct {
    RunRequest request;
    Arena *arena;
    Archive archive;
    RunTicket ticket;
    Collector collector;
    Inspection inspection;
    uint64_t started_at;
    pid_t pid;
    int status; // as wait gives it
} Run;

// The defaults, and over them what PUDDLE_OPTIONS says.
void run_inherit_options(Options *options);

// Returns once the first process has ended, with its status in `run`.
void run_to_end(Run *run);

// Returns once the program has started, in a session of its own. The caller waits for it.
void run_start_apart(Run *run);
