// Judges a trial of `puddle fail` against the baseline, and words the result.
#pragma once

#include "cli/commands/fail_plan.h"
#include "cli/records/recording.h"

typedef struct {
    uint32_t site; // the baseline's
    bool has_hung;
    const char *last_words; // the end of what the run wrote to standard error
    Recording recording;
} Trial;

// The value of `fail` for a site of the baseline.
const char *trial_choice(const FailPlan *plan, uint32_t site);

// Appends nothing for a failure that was handled.
TrialResult trial_report(Buffer *out, FailPlan *plan, const Trial *trial);

// For a trial whose keeper failed, and said this.
void trial_report_lost(Buffer *out, FailPlan *plan, uint32_t site, const char *last_words);

// As in the summary line: "not_reached".
const char *trial_result_name(TrialResult result);
