// Naming a frame is slow, so a report first marks those that it needs: one bool for each frame.
#pragma once

#include "snapshot/snapshot.h"

void wanted_frames_add_stack(bool *wanted, const Snapshot *snapshot, const SnapshotSite *site);

// Marks the frames of each stack that the error refers to.
void wanted_frames_add_error(bool *wanted, const Snapshot *snapshot, const SnapshotError *error);
