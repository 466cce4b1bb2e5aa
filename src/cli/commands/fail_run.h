// One run of `puddle fail`, in a process of its own: the keeper. The keeper holds the run to its
// time limit, and leaves neither a process nor a folder behind. It does so too on SIGTERM, which it
// also gets when the command dies.
#pragma once

#include "cli/commands/fail_plan.h"

// A keeper's exit status is this plus a TrialResult; any other says that it failed itself. The
// first run gives TRIAL_HANDLED, TRIAL_HANG, or TRIAL_NO_VERDICT if it left processes running.
#define KEEPER_STATUS_BASE 64

typedef struct {
    pid_t pid;
    int answer; // a file in memory: a trial's report, the baseline, or why the keeper failed
} Keeper;

// `site` is the baseline's, or 0 for the first run.
Keeper keeper_start(FailPlan *plan, uint32_t site);
