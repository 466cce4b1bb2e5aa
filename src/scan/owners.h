// Finds which lost block owns each indirect one, and which sites make up each lost cycle, so that
// suppressions and reports can answer both from the snapshot alone. A block that several owners
// lead to belongs to the first. If memory runs out, some blocks are left without an owner.
#pragma once

#include "scan/scanner.h"
#include "snapshot/capture.h"

// Fills the snapshot's `ownerships`. Every block's leak kind is settled and counted.
void owners_find(Scanner *scanner, Capture *capture);

// Called by the scanner for each pointer to a doubtful block, while owners_find runs.
void owners_meet(Owners *owners, Puddle *puddle, size_t index);
