// What `puddle run` does once the program has ended: it gathers every process's record, shows
// one screen, and gives the verdict.
#pragma once

#include "cli/commands/run_start.h"
#include "cli/records/recording.h"

// Adds the record of every process of the run, and lets the collector go.
void run_gather(const Run *run, Recording *recording);

// Returns true if `exitcode` is to replace the program's status.
bool run_conclude(Run *run);
