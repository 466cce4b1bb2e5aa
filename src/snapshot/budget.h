// Holds a process to the `budget` option. Each limit that it passed is a finding.
#pragma once

#include "options/options.h"
#include "snapshot/snapshot.h"

// Fills `overruns`, once, for a process that has ended. A limit on a figure that was not measured
// leaves the process without a verdict.
void budget_check(Snapshot *snapshot, const Budget *budget);

// The overrun of a measure that spent most, or NULL. `*count` is how many processes had one.
const SnapshotOverrun *budget_worst_overrun(const Snapshot *snapshot, Measure measure,
                                            size_t *count);
