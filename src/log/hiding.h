// The suppressions and the `only` filter that this process runs with.
#pragma once

#include "report/snapshot.h"

// Reads the suppression file, at start-up, while it is sure to be in reach.
void hiding_start(void (*complain)(const char *message, void *context));

// Adds the rules that the program carries in itself.
void hiding_add_rules(const char *origin, const char *text,
                      void (*complain)(const char *message, void *context));

bool hiding_is_active(void);

// Names the frames of the findings and hides those that match: see suppressions_apply. Only for the
// reporter.
void hiding_apply(Snapshot *snapshot, bool *suppressed);
