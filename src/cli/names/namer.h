// Gives the frames of snapshots their functions, source lines and inlined calls, and variables
// their names. Each module's files are opened once, however many snapshots mention it.
#pragma once

#include "cli/names/binary.h"
#include "snapshot/snapshot.h"

// Ready for use once `arena` and `search` are set.
typedef struct {
    Arena *arena;
    Search search;
    Binary *binaries;
    size_t count;
} Namer;

// Names the frames for which `wanted` is set, or all if it is NULL. A frame keeps the name that it
// came with if nothing better is found. A module whose files are missing, stale or unreadable
// earns a note.
void namer_name(Namer *namer, Snapshot *snapshot, const bool *wanted);

void namer_close(Namer *namer);
