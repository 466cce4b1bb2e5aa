// What a snapshot says about the signal that ended the process.
#pragma once

#include <signal.h>

#include "snapshot/snapshot.h"

// After a call through a bad pointer there is no code to unwind from. Returns `context`, or else a
// copy that stands at the call. Only for the reporter.
const ucontext_t *crash_context(const siginfo_t *info, const ucontext_t *context);

void crash_describe(Snapshot *snapshot, const siginfo_t *info, const ucontext_t *context);
