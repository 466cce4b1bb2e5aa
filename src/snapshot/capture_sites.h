// The part of a capture that turns the ledger's sites and tallies into the snapshot's sites.
#pragma once

#include "snapshot/capture.h"

// Adds every site that has counts, or as many as snapshot/capture_choice.h chooses.
void capture_sum_tallies(Capture *capture);

// Sums over threads are read at different moments, so a difference of them can dip below zero.
static inline uint64_t at_least_zero(uint64_t difference) {
    return (int64_t)difference < 0 ? 0 : difference;
}
