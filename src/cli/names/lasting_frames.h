// Chooses the frames whose names are saved with a run, so that rules and reports still work once
// its binaries have been rebuilt. Naming every frame of every process would slow a run down.
#pragma once

#include "snapshot/snapshot.h"

// By frame: true for those of the findings and the largest sites, outside the system's own files.
bool *lasting_frames(const Snapshot *snapshot);
