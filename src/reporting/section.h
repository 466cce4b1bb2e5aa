// A snapshot's way out of the process: to the collector of `puddle run`, or else into the log. Only
// for the reporter.
#pragma once

#include "snapshot/run_protocol.h"
#include "text/log_entry.h"

// `kind` is EVENT_ERROR, EVENT_SECTION or EVENT_REPORT. Returns true if the collector has it.
bool section_deliver(EventKind kind, Snapshot *snapshot, size_t logged_errors);
