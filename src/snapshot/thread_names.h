// Threads' names. The ledger keeps those of threads that have ended, and the kernel has the rest.
#pragma once

#include "snapshot/snapshot.h"

// Names the threads that still run in process `pid`, or in this process if that is 0.
void thread_names_read(Snapshot *snapshot, int pid);

// Empty if the thread's name is not known.
const char *thread_name(const Snapshot *snapshot, uint32_t thread);
