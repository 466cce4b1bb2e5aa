// Comparing runs of different builds. A site's id comes from build ids and offsets, so rebuilding a
// program makes all its sites new, unless they are told apart by their functions' names instead.
#pragma once

#include "snapshot/snapshot.h"

// The path of a module whose base name is in both snapshots, but whose builds may differ; or NULL.
const char *builds_find_rebuilt(const Snapshot *before, const Snapshot *after);

// A snapshot in which sites are one site if their stacks have the same names. `named` is spent.
Snapshot *builds_identify_by_names(Snapshot *named);
