// The collector: a process of its own that receives the records of every process of a run, writes
// the run's folder and log, and answers `puddle snapshot` and `top`. It outlives `puddle run` for
// as long as any process of the run does, and takes no notice of the signals that end those.
#pragma once

#include "cli/collect/archive.h"
#include "snapshot/run_protocol.h"

typedef struct {
    pid_t pid;
    int connection; // on which to announce the first process, and to ask for the conclusion
} Collector;

// Starts it for a ticket that has its name and secret. `claim` holds the folder, and passes to it.
Collector collector_start(const RunTicket *ticket, Archive *archive, int claim);

// After the conclusion: waits until it has ended and so freed the folder, unless the run goes on.
void collector_leave(Collector collector);
