// The target's ledger, which has the stacks.
#pragma once

#include "debugger/target.h"
#include "snapshot/capture.h"

// Copies the ledger into the snapshot's arena, and begins a capture of the copy. A core file may
// lack some of it, whose rows then read as blank. False if it lacks the header.
bool target_capture_begin(const Target *target, Capture *capture, Snapshot *snapshot);
