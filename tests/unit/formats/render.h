// Runs a format on the example snapshot, in memory.
#pragma once

#include "cli/formats/formats.h"
#include "snapshot/example.h"

// Live bytes of the example alone.
FormatInput example_input(void);

// Moves the example aside, to be the earlier side of a difference, and starts another.
const Snapshot *example_set_aside(void);

// The output, which lasts as long as the example.
const char *render(Format *format, FormatInput input);
