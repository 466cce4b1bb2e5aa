// What an error means, in words that every format uses.
#pragma once

#include "snapshot/buffer.h"
#include "snapshot/snapshot.h"

// Appends one escaped sentence with no full stop: "1 byte was overwritten just past the end of a
// block of 24 bytes".
void error_sentence_append(Buffer *out, const Snapshot *snapshot, const SnapshotError *error);

// True if a guard page on the block's site would show who did the damage.
bool error_can_be_guarded(const Snapshot *snapshot, const SnapshotError *error);

// Appends the options for that: "guard=site/ID", with the side or the alignment that it takes.
void error_guard_option_append(Buffer *out, const Snapshot *snapshot, const SnapshotError *error);

// The stack that stands for the error: the culprit's where it is known, or else the block's.
const SnapshotSite *error_main_site(const Snapshot *snapshot, const SnapshotError *error);
