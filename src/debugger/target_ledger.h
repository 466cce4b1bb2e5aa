// The target's ledger, which has the stacks.
#pragma once

#include "debugger/target.h"
#include "snapshot/capture.h"

// Copies the ledger, and begins a capture of the copy. Rows that a core file lacks read as blank.
// Without the ledger's header, the capture has no rows.
void target_capture_begin(const Target *target, Capture *capture, Snapshot *snapshot);
