// Snapshots of running processes, for their owner and for root. Under `puddle run` its collector
// gives them; under the bare preload each process is asked itself.
#pragma once

#include <sys/types.h>

#include "base/numbers.h"
#include "cli/records/recording.h"
#include "snapshot/run_protocol.h"

// Asks on a connection, and adds the snapshots of the reply. `*complaint` is set if there is one.
// A collector that does not answer counts as having refused.
Reply live_ask(Recording *recording, int connection, RunEvent question, const char **complaint);

// Adds the processes that are still running in the run that records into this folder, if any.
void live_add_running(Recording *recording, const char *folder);

#define LIVE_PATIENCE (30 * SECOND)

typedef struct {
    pid_t pid;
    RunAddress collector; // found by the first look; its size is 0 if there is none
    bool has_answered;
} LiveTree;

// Reads a pid from the command line. It stands for that process and its descendants, and that of a
// `puddle run` for its whole run.
LiveTree live_choose(const char *argument);

// The tree's processes, merged. They get `patience` nanoseconds to answer. The first look dies,
// saying why, if it fails; a later one gives NULL.
Snapshot *live_look(Arena *arena, LiveTree *tree, AskFlags flags, uint64_t patience);
