// The target's ledger, which has the stacks.
#pragma once

#include "debugger/target.h"
#include "snapshot/capture.h"

// Copies the ledger, and begins a capture of the copy. A core file may
// lack some of it, whose rows then read as blank. Without the header, the capture has no rows.
void target_capture_begin(const Target *target, Capture *capture, Snapshot *snapshot);
