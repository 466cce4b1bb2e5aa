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

// Starts a collector with the ticket's name and secret. It takes over `claim`, the folder's lock.
Collector collector_start(const RunTicket *ticket, Archive *archive, int claim);

// Call it after the conclusion. Unless the run goes on, it waits until the collector has ended and
// so freed the folder.
void collector_leave(Collector collector);
