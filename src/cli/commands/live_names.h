// Finds names for a running process where it found its code, which may be inside a container.
#pragma once

#include <sys/types.h>

#include "cli/names/namer.h"

// Adds the process's root to the places that are searched, unless it is this process's own.
void namer_follow_process(Namer *namer, pid_t pid);
