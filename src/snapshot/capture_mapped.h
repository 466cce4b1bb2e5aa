// The part of a capture that tells what the program has mapped itself.
#pragma once

#include "snapshot/capture.h"

// Adds the total, and every site that has something mapped.
void capture_mapped(Capture *capture);

// The figures of the site that a row of ledger/mapped.h went to; NULL if it went to none.
SnapshotMappings *capture_mappings_of(Capture *capture, uint32_t number);
