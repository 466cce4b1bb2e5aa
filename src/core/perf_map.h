// The file /tmp/perf-PID.map, in which a JIT compiler names its code for profilers. The process
// reads it for itself, as it grows, so its namespaces do not matter and the names outlive the file.
// One thread at a time may use this.
#pragma once

#include "options/span.h"

typedef struct {
    Span name; // empty if there is none. It lasts until the next call
    // New code has taken the place of some that an earlier call was asked about.
    bool outdates_answers;
} PerfMapAnswer;

PerfMapAnswer perf_map_find(uintptr_t address);
