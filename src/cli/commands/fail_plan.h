// What the parts of `puddle fail` share. The program runs once undisturbed, which gives the
// baseline, and then once for each site: a trial.
#pragma once

#include <signal.h>

#include "cli/commands/run_flags.h"
#include "cli/launch/same_input.h"
#include "text/text.h"

// What came of a trial. The mishandled come last.
typedef enum {
    TRIAL_HANDLED,
    TRIAL_NOT_REACHED,
    TRIAL_NO_VERDICT,
    TRIAL_LEAK,
    TRIAL_ERROR,
    TRIAL_CRASH,
    TRIAL_HANG,
    TRIAL_RESULTS
} TrialResult;

#define FIRST_MISHANDLED TRIAL_LEAK

typedef struct {
    RunRequest request;
    const char *from; // patterns, or NULL
    uint64_t jobs;
    uint64_t time_limit; // nanoseconds; 0: none
    TextStyle style;
    Arena *arena;
    SameInput input;
    sigset_t inherited_mask;

    // These are set once the first run is over.
    Snapshot *baseline;      // with its frames named
    bool waits_for_everyone; // the first run left no process running, so no trial may
    const uint32_t *sites;   // the baseline's that are to be tried
    size_t site_count;
} FailPlan;
