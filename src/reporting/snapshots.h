// Snapshots of a process that carries on, saved as files.
#pragma once

#include "scan/live_threads.h"

// Returns 0, or a negated errno value. `name` is called by the reporter, and gives the path.
int snapshots_save(const Viewpoint *viewpoint, bool scans, const char *(*name)(const void *context),
                   const void *context);

// The numbered ones that the snapshot options ask for.
void snapshots_take_at_signal(const ucontext_t *context);
void snapshots_take_if_due(uint64_t now);
