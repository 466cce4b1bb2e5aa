// Carries the names of a frame over from one snapshot to another.
#pragma once

#include "snapshot/snapshot.h"

// Leaves `frame` as it was if memory ran out.
void frame_names_copy(Snapshot *to, SnapshotFrame *frame, const Snapshot *from,
                      const SnapshotFrame *named);
