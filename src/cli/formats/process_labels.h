// What the processes of a run are called, so that several of one program can be told apart.
#pragma once

#include "snapshot/snapshot.h"

// For each process, its program's name, escaped. Where several have that name, the arguments
// follow: all if they are short, and else those that the fewest of the others share. NULL if memory
// ran out.
const char **process_labels(Arena *arena, const Snapshot *const *processes, size_t count);
