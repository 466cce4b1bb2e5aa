// Makes the runs of `puddle fail`, several at a time. A signal that would end the command ends the
// runs first.
#pragma once

#include "cli/commands/fail_plan.h"

// Makes the first run, and sets the plan's baseline. Dies if there is nothing to compare with.
void trials_learn(FailPlan *plan);

// Tries the plan's sites, prints their reports in order, and counts the results. Returns 0, or the
// signal that cut the work short.
int trials_make(FailPlan *plan, size_t counts[TRIAL_RESULTS]);
