// Damage that a report finds. It goes into that report's snapshot and not the ledger, whose lock a
// stopped thread may hold.
#pragma once

#include "os/mappings.h"
#include "snapshot/capture.h"

// Sweeps the heap. Returns how many puddles could not be read.
size_t late_errors_find(Capture *capture, const AddressSpace *space);
