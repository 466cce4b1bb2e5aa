// Under the bare preload, the first process gives the verdict on the whole run as it ends.
#pragma once

#include "snapshot/snapshot.h"

// Gathers what the other processes announced, completes the log, and tells stderr what it must.
// `own` is this process's last snapshot, or NULL if it has none, which counts against it unless
// it `is_left_out`. Returns true if `exitcode` is to replace the status. Only for the reporter.
bool gate_conclude(const Snapshot *own, bool is_left_out, Arena *arena, bool would_succeed);

// For a first process about to exec a program that cannot be measured, so that nobody will conclude
// the run. Logs that program, and the others that have given no verdict.
void gate_note_last_program(Arena *arena);
