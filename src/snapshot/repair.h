// Makes a snapshot that came from outside safe to read.
#pragma once

#include "snapshot/snapshot.h"

// Blanks every index, offset and kind that is out of range. Returns false if there was one.
bool snapshot_repair(Snapshot *snapshot);
