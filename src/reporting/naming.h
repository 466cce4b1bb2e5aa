// Gives names to the frames of a snapshot that is being reported. Only for the reporter.
#pragma once

#include "snapshot/snapshot.h"

typedef enum {
    NAME_FROM_SYMBOLS, // what the modules' own symbol tables say
    NAME_IN_FULL,      // files, lines and inlined calls too, if the puddle command can be started
    NAME_THOROUGHLY,   // after that, also from the system's debug files, which are slow to read
} Naming;

// Names each frame that is wanted and has no name yet. `wanted` NULL means all.
void naming_apply(Snapshot *snapshot, const bool *wanted, Naming naming);

// Names every frame in modules whose files have been deleted or replaced. Call it before a snapshot
// leaves the process, since nobody else can reach those files.
void naming_save_deleted(Snapshot *snapshot);

// Whether the program's file has more than its exports to tell.
bool naming_program_has_symbols(const Snapshot *snapshot);
