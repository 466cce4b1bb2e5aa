// How much of a running process's mappings is resident, found with no help from the process.
#pragma once

#include <sys/types.h>

#include "snapshot/capture.h"

// `capture` is of the process's ledger. The figures stay unmeasured if its memory cannot be read.
void residence_add(Capture *capture, pid_t pid);
