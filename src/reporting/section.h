// A survey's way into the log, and the one line for the terminal. Only for the reporter.
#pragma once

#include "reporting/survey.h"

// True of a clean process that is not the one that the user started and waits for.
bool section_is_brief(const Snapshot *snapshot);

void section_write(Survey *survey);

// `snapshot` is NULL if this process does not report. `others` had findings too.
void section_tell_terminal(const Snapshot *snapshot, size_t others, Arena *arena);
