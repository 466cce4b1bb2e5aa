// In mode=watch most blocks are counted under their caller alone, and a sample under whole stacks.
// This shares each caller's figures out among its sampled stacks, so that a stack's figures are
// estimates while each caller's sum, and every total, stays exact.
#pragma once

#include "snapshot/snapshot.h"

// Call it once, after the scan and before any rule. One block was sampled in every `gap` bytes.
void estimates_spread(Snapshot *snapshot, uint64_t gap);
