// A process that gave up its rights or changed its root may be unable to save a snapshot, and yet
// append to the log that it holds open. Its summary line then stands in, so it is never overlooked.
#pragma once

#include "cli/records/recording.h"
#include "options/span.h"

// Adds a process, with totals but no sites, for each summary that the recording does not cover.
void log_summaries_add(Recording *recording, Span log);
