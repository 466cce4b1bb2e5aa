// A line for each process of a run: its ending and its verdict.
#pragma once

#include "cli/records/recording.h"
#include "snapshot/buffer.h"

// Past `limit` lines, the processes that need attention come first and the rest are counted.
void process_table_append(Buffer *out, const Recording *recording, size_t limit);
