// The suppressions and the `only` filter that this process runs with.
#pragma once

#include "snapshot/snapshot.h"

// Reads the suppression files at start-up, while they are sure to be in reach.
void active_rules_start(void (*complain)(const char *message, void *context));

// Adds the rules that the program carries in itself.
void active_rules_add(const char *origin, const char *text,
                      void (*complain)(const char *message, void *context));

bool active_rules_exist(void);

// Names the frames of the findings and hides those that match: see suppressions_apply. Only for the
// reporter.
void active_rules_apply(Snapshot *snapshot);
