// Hides blocks along with their owner. It keeps the snapshot's `ownerships` free of hidden blocks.
#pragma once

#include "snapshot/snapshot.h"

// Call after a rule has set `is_hidden` on some sites. Hides what their blocks own, and each lost
// cycle that one of them is part of with all that it owns. Returns what that added to the hidden.
Amount owned_hide(Snapshot *snapshot);

// Drops the rows that speak of a hidden site, and hides nothing more.
void owned_forget_hidden(Snapshot *snapshot);
