// Asks running processes for snapshots by signal: see snapshot/run_protocol.h.
#pragma once

#include <sys/types.h>

#include "cli/records/recording.h"
#include "snapshot/run_protocol.h"

// Returns why the process cannot be asked, as "is stopped", or NULL once it has been.
const char *request_send(pid_t pid, RequestKind kind, unsigned number);

// Adds a snapshot of a process that has no collector, and one of each of its descendants. Returns
// why the first gave none, as a sentence, or NULL.
const char *request_tree(Recording *recording, pid_t root, AskFlags flags, uint64_t patience);
