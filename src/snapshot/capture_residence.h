// The part of a capture that tells how much of each site's mappings is in memory.
#pragma once

#include "os/mappings.h"
#include "snapshot/capture.h"

// `ranges` are in ascending order, or NULL if they could not be listed. The process may be running.
void capture_residence(Capture *capture, const AddressSpace *space, const MappedRange *ranges,
                       size_t count);
