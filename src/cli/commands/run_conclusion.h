// What `puddle run` does once the program has ended: it gathers every process's record, shows
// one screen, and gives the verdict.
#pragma once

#include <sys/types.h>

#include "cli/collect/collector.h"
#include "cli/commands/run_flags.h"
#include "cli/launch/inspect.h"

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

// Returns true if `exitcode` is to replace the program's status.
bool run_conclude(Run *run);
