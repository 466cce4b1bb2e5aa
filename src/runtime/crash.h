// What a snapshot says about the signal that ended the process.
#pragma once

#include <signal.h>

#include "report/snapshot.h"

void crash_describe(Snapshot *snapshot, const siginfo_t *info, const ucontext_t *context);
