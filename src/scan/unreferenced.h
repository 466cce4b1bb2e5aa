// Which of the program's mappings nothing points to. This is a pass of its own after the leak scan,
// whose verdict it must not change: there every mapping is a root, as it is for Valgrind.
#pragma once

#include "scan/roots.h"
#include "snapshot/capture_mapped.h"

// `list` has the mappings in ascending order. `scanner` has sorted the leaks, and the arguments
// after it are those that it was given.
void unreferenced_find(const MappedRange *list, size_t count, const Scanner *scanner,
                       Capture *capture, const World *world, const Viewpoint *viewpoint, int self);
