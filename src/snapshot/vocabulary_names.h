// How every format spells the model's kinds. Each takes a value that is in range.
#pragma once

#include <stdint.h>

#include "snapshot/verdict.h"

const char *call_name(Call call);            // "malloc", "operator new[]"
const char *error_kind_name(ErrorKind kind); // "write-after-free"
const char *leak_kind_name(LeakKind kind);   // "lost", "indirect", "possible", "reachable"
const char *frame_kind_name(FrameKind kind);
const char *mode_name(Mode mode);            // "debug", "fast"
const char *ending_name(Ending ending);      // "running", "exit", "signal", "exec", "unfinished"
const char *scan_state_name(ScanState scan); // "none", "partial", "complete"
const char *root_kind_name(RootKind root);   // "none", "global", "thread", "mapping", "runtime"
const char *outcome_name(Outcome outcome);   // "clean", "crashed"
const char *lifetime_name(size_t bucket);    // "under 10 us"

// What follows the last slash.
const char *path_base_name(const char *path);
